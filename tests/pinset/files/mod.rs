//! The commands that write the pin file, the manifest and the configuration.

mod editing;
mod init;
mod merge_driver;
