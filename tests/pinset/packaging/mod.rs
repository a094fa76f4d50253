//! What ships: generated pages, schemas and deployment files.
