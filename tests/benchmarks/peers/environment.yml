channels: [conda-forge]
dependencies:
  - python=3.12
  - pandas
  - pyarrow
  - polars
  - psutil
  - scikit-learn=1.8  # The newest that scikit-learn-intelex 2025 runs with.
  - scikit-learn-intelex
  - lightgbm=*=cpu*
  - xgboost>=3
  - faiss-cpu
  - pytorch-cpu
  - onnxruntime=*=*cpu
  - onnxmltools
  - tritonclient
  - grpcio
  - protobuf
  - packaging
