apiVersion: v2
name: fitd
description: Trains, evaluates, versions and serves models of tables, on PostgreSQL and S3.
type: application
version: 1.1.0
appVersion: 1.1.0
kubeVersion: ">=1.27.0-0"
