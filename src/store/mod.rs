//! Jobs and runs, in SQLite or PostgreSQL.
