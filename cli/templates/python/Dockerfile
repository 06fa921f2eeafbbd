FROM python:3.12-slim
WORKDIR /app
COPY requirements.txt .
COPY third_party third_party
RUN pip install --no-cache-dir -r requirements.txt
COPY *.py ./
USER 65532
CMD ["python", "reconciler.py"]
