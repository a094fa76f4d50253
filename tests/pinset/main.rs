//! Every integration test, in one binary.

mod audit;
mod decisions;
mod engine;
mod evidence;
mod files;
mod lists;
mod onboarding;
mod packaging;
mod pages;
mod proposals;
mod scripts;
mod server;
mod support;
mod upkeep;
mod verify;
