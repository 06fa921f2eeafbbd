from reconciler import reconcile
from trimtab import manifest, testing


def test_the_message_goes_into_a_config_map():
    parent = manifest("group.example.com/v1", "Sample", "hello", spec={"message": "Hi"})

    result = testing.reconcile(reconcile, parent)

    assert result.child("ConfigMap", "hello")["data"]["message"] == "Hi"
    assert result.status == {"configMap": "hello"}
