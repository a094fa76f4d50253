//! The GitHub API: the only module that knows octocrab.
