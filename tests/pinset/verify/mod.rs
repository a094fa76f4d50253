//! `verify` and `compare`, with a small C project, the real compiler and the real sandbox.

mod comparisons;
mod confinement;
mod features;
mod gates;
mod in_the_app;
mod project;
#[cfg(target_os = "linux")]
mod simulation_jail;
