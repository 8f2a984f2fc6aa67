"""A fix that ends a refusal or a crash is never safe: the error may hide a bug further on."""

LETS_MODELS_THROUGH = (
    "Models that failed here go on to code that never saw them, which may give wrong results."
)
