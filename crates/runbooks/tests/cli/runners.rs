//! Runners, from the declaration to the report. The model is scripted, and Jira is a stand-in.

mod budgets;
mod called;
mod doubts;
mod example;
mod faults;
pub(crate) mod forge;
mod governance;
mod isolation;
mod kept;
mod models;
mod packages;
mod proposals;
mod records;
mod revocation;
mod served;
pub(crate) mod stage;
mod stops;
mod tokens;
mod tools;
mod upstreams;
mod workspace;
