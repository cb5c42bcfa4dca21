channels: [conda-forge]
dependencies:
  - python=3.12
  - grpcio
  - onnx
  - onnxruntime=*=*cpu
  - openapi-spec-validator
  - pandas
  - pip
  - polars
  - protobuf
  - pyarrow
  - pytest
  - scikit-learn
  - setuptools
