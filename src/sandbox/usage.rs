//! What a tree of processes uses, read from `/proc`.
//!
//! A resource limit binds one process, not a parallel build, and GPU drivers and sanitizers reserve
//! far more address space than they touch. A cgroup needs rights that a worker may not have.

use std::collections::HashMap;
use std::fs;

#[derive(Default, Clone, Copy)]
pub struct Usage {
    /// Memory that cannot be given back by dropping a file's pages, so a mapped model is free.
    pub bytes: u64,
    pub processes: usize,
}

/// The use of `root` and its descendants.
pub fn of_tree(root: u32) -> Usage {
    let mut children: HashMap<u64, Vec<(u64, u64)>> = HashMap::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let Some(id) = entry
            .file_name()
            .to_str()
            .and_then(|name| name.parse().ok())
        else {
            continue;
        };
        // A process chooses its own name, which need not be UTF-8.
        let status = fs::read(entry.path().join("status")).unwrap_or_default();
        let status = String::from_utf8_lossy(&status);
        let kib = ["RssAnon:", "RssShmem:", "VmSwap:"]
            .iter()
            .filter_map(|key| field(&status, key));
        if let Some(parent) = field(&status, "PPid:") {
            children
                .entry(parent)
                .or_default()
                .push((id, kib.sum::<u64>() * 1024));
        }
    }
    let mut usage = Usage::default();
    let mut parents = vec![u64::from(root)];
    while let Some(parent) = parents.pop() {
        for (id, bytes) in children.remove(&parent).unwrap_or_default() {
            usage.bytes += bytes;
            usage.processes += 1;
            parents.push(id);
        }
    }
    usage
}

pub fn machine_memory() -> Option<u64> {
    Some(field(&fs::read_to_string("/proc/meminfo").ok()?, "MemTotal:")? * 1024)
}

fn field(table: &str, key: &str) -> Option<u64> {
    let value = table.lines().find_map(|line| line.strip_prefix(key))?;
    value.split_whitespace().next()?.parse().ok()
}
