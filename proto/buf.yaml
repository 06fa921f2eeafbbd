version: v2
lint:
  use: [STANDARD, COMMENT_MESSAGE, COMMENT_RPC, COMMENT_SERVICE]
  # `Gateway` and `Reconciler` are the names that users know.
  except: [SERVICE_SUFFIX]
