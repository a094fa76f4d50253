//! The server: routes, jobs and publishing.
