"""The `debug-print` rule: finds leftover prints and debugger calls, and deletes them."""
