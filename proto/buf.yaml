version: v2
lint:
  use:
    - STANDARD
    - COMMENTS
  # The standard fixes this name.
  ignore_only:
    PACKAGE_VERSION_SUFFIX:
      - inference
breaking:
  use:
    - FILE
