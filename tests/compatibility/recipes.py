"""What a release's data folder holds: a model of every learner, encoder and step."""

# A dataset's name, its file in examples/, and the lines that it takes after the first.
DATASETS = [
    ("customers", "customers.csv", slice(1, 201)),
    ("new_customers", "new_customers.csv", slice(1, 6)),
    ("houses", "houses.csv", slice(1, 121)),
    ("new_houses", "houses.csv", slice(1, 7)),
    ("later_houses", "houses.csv", slice(121, 301)),
    ("penguins", "penguins.csv", slice(1, 345)),
    ("new_penguins", "new_penguins.csv", slice(1, 4)),
    ("messages", "messages.csv", slice(1, 25)),
    ("new_messages", "new_messages.csv", slice(1, 4)),
    ("strokes", "strokes.jsonl", slice(1, 60)),
    ("new_strokes", "strokes.jsonl", slice(1, 3)),
    ("machine", "machine_log.csv", slice(1, 61)),
    ("new_machine", "machine_log.csv", slice(1, 7)),
    ("policies", "policies.csv", slice(1, 601)),
    ("new_policies", "policies.csv", slice(1, 7)),
]

CHURN = "customers --target churned --ignore customer_id"
PRICE = "houses --target price"
SPECIES = "penguins --target species"
SIZES = "penguins --features bill_length_mm,bill_depth_mm,body_mass_g"
TOPIC = "messages --target topic --holdout 0"
STROKE = "strokes --target stroke"
FEW = "--param n_estimators=5"
BRIEF = "--param max_iter=5 --param hidden_layer_sizes=[6]"
ODDS = "--probabilities --explain"

# A model's name; the dataset and flags that train it; the flags that it is asked with, about the
# dataset's new rows. A name up to its "-" is the learner.
MODELS = [
    ("adaboost", f"{CHURN} {FEW}", ODDS),
    ("adaboost-numbers", f"{PRICE} {FEW}", ""),
    ("auto", f"{CHURN} --trials 4", "--probabilities"),
    ("bagging", f"{CHURN} --param n_estimators=3", ODDS),
    ("bagging-ridge", f"{PRICE} {FEW} --param base=ridge", "--explain"),
    ("baseline", PRICE, "--interval 0.9"),
    ("cnn", f"{STROKE} {BRIEF} --param filters=[4] --param residual=true", "--probabilities"),
    ("decision_tree", f"{SPECIES} --param max_depth=3", f"{ODDS} --interval 0.9"),
    ("elastic_net", f"{PRICE} --column area:degree=2 --column built:impute=regression", ""),
    ("extra_trees", f"{SPECIES} {FEW}", ODDS),
    ("fitted_q", "machine --target action --param base=decision_tree", ""),
    ("gaussian_mixture", f"{SIZES} --param n_components=2", "--probabilities"),
    ("glm", "policies --target claims --exposure-column years", "--explain"),
    ("gradient_boosting-calibrated", f"{CHURN} {FEW} --calibrate --min-recall 0.8", ODDS),
    (
        "gradient_boosting-folds",
        f"{PRICE} --param learning_rate=0.5 --param folds=2 --param num_leaves=4",
        "",
    ),
    ("gradient_boosting-logarithm", f"{PRICE} {FEW} --target-transform log", "--interval 0.9"),
    ("gradient_boosting-vector", f"{SPECIES} {FEW} --param multi_strategy=multi_output_tree", ODDS),
    ("gradient_boosting", f"{CHURN} {FEW} --cost-fn 3 --learning-curve", f"{ODDS} --interval 0.9"),
    ("gradient_boosting-arithmetic", f"{PRICE} {FEW} --step arithmetic", "--explain"),
    ("gradient_boosting-classes", f"{SPECIES} {FEW}", ODDS),
    ("gradient_boosting-linear", f"{PRICE} {FEW} --param linear_tree=true", "--explain"),
    ("gradient_boosting-numbers", f"{PRICE} {FEW} --param objective=quantile", "--explain"),
    ("gradient_boosting-text", f"{TOPIC} {FEW} --param min_child_samples=2", "--probabilities"),
    ("indicator_regression", SPECIES, ""),
    ("isolation_forest", f"{SIZES} {FEW}", ""),
    ("kernel_density", SIZES, ""),
    ("kernel_regression", PRICE, "--explain"),
    ("kernel_ridge", f"{PRICE} --param kernel=poly", ""),
    ("kmeans", f"{SIZES} --param n_clusters=3", ""),
    (
        "knn",
        f"{SIZES} --target species --column body_mass_g:weight=2",
        "--probabilities --neighbors",
    ),
    ("knn-text", f"{TOPIC} --param metric=cosine --column message:language=english", "--neighbors"),
    ("label_spreading", f"{SIZES} --target sex", "--probabilities"),
    (
        "lasso",
        f"{PRICE} --step polynomial --features area,rooms --space alpha=10,1000",
        "--encoded",
    ),
    ("lda", SPECIES, "--probabilities --components"),
    ("linear_regression", f"{PRICE} --target rooms", "--explain --interval 0.9"),
    ("logistic_regression", f"{CHURN} --param penalty=none", f"{ODDS} --keep customer_id"),
    (
        "logistic_regression-steps",
        f"{SPECIES} --step pca:n_components=4 --step lda",
        "--probabilities",
    ),
    ("logistic_regression-text", f"{TOPIC} --column message:ngrams=2,patterns=charg", ODDS),
    ("mlp", f"{PRICE} {BRIEF}", ""),
    ("mlp-arrays", f"{STROKE} {BRIEF}", "--probabilities"),
    ("naive_bayes", f"{CHURN} --column support_calls:distribution=multinomial", "--probabilities"),
    ("naive_bayes-text", TOPIC, "--probabilities"),
    ("pca", f"{SIZES} --param n_components=2", "--reconstruct"),
    ("qda", f"{SIZES} --target species", "--probabilities"),
    ("random_forest", f"{SPECIES} {FEW}", ODDS),
    (
        "ridge",
        f"{PRICE} --column zip:encode=target --column condition:order=poor|decent|good "
        "--column area:bins=3 --column built:impute=median,indicator=true,scale=minmax",
        "--encoded",
    ),
    ("rnn", f"{STROKE} {BRIEF}", "--probabilities"),
    ("rnn-words", f"{TOPIC} {BRIEF} --param cell=gru --param embedding_size=4", "--probabilities"),
    ("self_training", f"{SIZES} --target sex", "--probabilities"),
    ("sgd", CHURN, "--probabilities"),
    ("svm", f"{SIZES} --target species --param probability=true", "--probabilities"),
    ("svm-linear", f"{CHURN} --param kernel=linear", ""),
    ("svm-numbers", f"{PRICE} --param C=100000", ""),
    ("tabular_mlp", f"{PRICE} {BRIEF} --param objective=gamma", ""),
]

# Files of tests/imports.
IMPORTS = ["lightgbm_binary.txt", "xgboost_poisson.json"]

# These give the catalog a row in each of its tables.
CHANGES = [
    f"train dataset:{PRICE} --model price --learner ridge",
    f"train dataset:{PRICE} --model price --learner baseline",
    f"train dataset:{PRICE} --model price --learner ridge --param alpha=50",
    "models promote price:3 prod",
    "models promote price:1 prod --if-better-on dataset:later_houses",
    "models promote price:3 prod --shadow 1",
    "models delete price:2",
    "predict price@prod dataset:houses",
    f"cross-validate dataset:{PRICE} --learner ridge",
    "models tag price:1 --tag reviewed=yes --note kept",
    "logs enable lda --key body_mass_g --inputs --keep-days 36500",
    "predict lda dataset:penguins",
    "logs outcomes lda dataset:penguins",
    "logs to-dataset lda served",
    "datasets upload grown examples/new_penguins.csv",
    "datasets append grown tests/compatibility/more_penguins.csv",
]

HOUSE = {"zip": "02107", "area": 90, "rooms": 3, "built": None, "condition": "good"}
BIRD = {"name": "input", "datatype": "FP64", "shape": [1, 3], "data": [45, 15, 5000]}

# Questions about the stored folder. The last of each kind change it.
COMMANDS = [
    "health",
    "datasets list",
    "datasets describe customers",
    "datasets describe strokes",
    "datasets describe grown",
    "datasets describe served",
    "jobs list --limit 3",
    "models list price",
    "models describe gradient_boosting",
    "models describe logistic_regression",
    "models describe lasso",
    "models describe pca",
    "models history price",
    "models experiment price@prod",
    "models performance lda",
    "learners ridge",
    "evaluate logistic_regression dataset:customers --cost-fn 2",
    "evaluate price:1 dataset:houses",
    "evaluate lda dataset:penguins",
    "predict sgd dataset:customers",
]
REQUESTS = [
    ["GET", "/v2/health/live"],
    ["GET", "/v2/health/ready"],
    ["GET", "/v2"],
    ["GET", "/v2/models/qda"],
    ["GET", "/v2/models/qda/versions/1/ready"],
    ["POST", "/v2/models/qda/infer", {"inputs": [BIRD]}],
    ["POST", "/v1/models/price:1:predict", {"rows": [HOUSE], "outputs": ["explanation"]}],
    [
        "POST",
        "/v1/models/price:1:predict",
        {"rows": [HOUSE], "interval": 0.9, "keep_columns": ["zip"]},
    ],
    ["POST", "/v1/models/price:2:predict", {"rows": [HOUSE]}],
    ["GET", "/v1/models/sgd:drift?hours=1"],
    ["GET", "/v1/models/price@prod:experiment"],
    ["GET", "/metrics"],
    ["POST", "/v1/models/price@prod:rollback"],
    ["POST", "/v1/models/price@prod:rollback"],
    ["POST", "/v1/models/price:1:promote", {"alias": "prod", "if_version": 3}],
    ["POST", "/v1/models/price:import?target=y", {}],
]
# Fits on the stored rows, whose answers are fixed by the mathematics alone.
FITS = [
    f"train dataset:{PRICE} --model price --learner linear_regression --holdout 0",
    "train dataset:messages --model naive_bayes-text --from naive_bayes-text --holdout 0",
    f"cross-validate dataset:{PRICE} --learner ridge --fold-column condition",
]
