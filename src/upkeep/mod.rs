//! Keeping the set healthy: retiring, repinning and mirroring pins.
