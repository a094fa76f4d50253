//! Watching, retiring, repinning and mirroring.
