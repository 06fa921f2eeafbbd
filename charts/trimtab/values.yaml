# The chart holds the CRDs, the accounts with their roles, and the impersonation
# policy. None of them has a setting.
