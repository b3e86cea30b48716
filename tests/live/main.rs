//! Tests of the command against real servers. A missing server fails them.

mod aiming;
mod attach;
mod campaign;
mod cargo_test;
mod defects;
mod etcd;
mod go_driver;
mod hostile;
mod libraries;
mod lifecycle;
mod manual;
mod misuse;
mod processes;
mod recipes;
mod redis;
mod report;
mod services;
mod sql;
mod support;
mod vet;
mod zookeeper;
