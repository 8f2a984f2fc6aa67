"""Rules about what TVM's operators take and hold."""
