"""Network architectures, model bundles and inference."""
