//! The commands that write the pin file, the manifest and the configuration.

mod editing;
mod init;
mod manual;
mod merge_driver;
