//! What a tree of processes uses, read from `/proc`.
//!
//! A resource limit binds one process, not a parallel build, and GPU drivers and sanitizers reserve
//! far more address space than they touch. A cgroup needs rights that a worker may not have.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use procfs_core::process::{MMPermissions, MMapPath, MemoryMap, MemoryMaps, Stat, Status};
use procfs_core::{FromRead, Meminfo, ProcessCGroup, ProcessCGroups};

const MEMFD: &str = "/memfd:";

pub struct Usage {
    processes: Vec<Process>,
    /// The sizes of open files that no folder holds, by inode.
    memory_files: HashMap<u64, u64>,
    deleted_files: HashMap<u64, u64>,
}

struct Process {
    /// The `/proc` folder of one of its living threads.
    thread: PathBuf,
    /// Counts a shared page in full.
    resident_bytes: u64,
}

impl Usage {
    /// The use of `root`'s descendants. Deleted files count if they were under `disk`.
    pub fn of_tree(root: u32, disk: &str) -> Self {
        let mut usage = Self {
            processes: descendants(root)
                .into_iter()
                .map(|(_, folder)| Process::read(folder))
                .collect(),
            memory_files: HashMap::new(),
            deleted_files: HashMap::new(),
        };
        let threads = usage.processes.iter().map(|process| &process.thread);
        for descriptor in threads.flat_map(|thread| entries(&thread.join("fd"))) {
            let files = match fs::read_link(&descriptor) {
                Ok(name) if name.to_string_lossy().starts_with(MEMFD) => &mut usage.memory_files,
                Ok(name) if name.starts_with(disk) => &mut usage.deleted_files,
                _ => continue,
            };
            if let Some(file) = descriptor.metadata().ok().filter(|file| file.nlink() == 0) {
                files.insert(file.ino(), file.blocks() * 512);
            }
        }
        usage
    }

    pub fn processes(&self) -> usize {
        self.processes.len()
    }

    pub fn deleted_file_bytes(&self) -> u64 {
        self.deleted_files.values().sum()
    }

    /// Counts what dropping a file's pages cannot give back, so a mapped model is free.
    pub fn exceeds_memory(&self, limit: u64) -> bool {
        let total = |of_process: &dyn Fn(&Process) -> u64| {
            self.processes.iter().map(of_process).sum::<u64>()
                + self.memory_files.values().sum::<u64>()
        };
        // Dividing shared pages among their users walks every page table, so it comes second.
        total(&|process| process.resident_bytes) > limit
            && total(&|process| self.share_of(process)) > limit
    }

    fn share_of(&self, process: &Process) -> u64 {
        let Some(rollup) = read::<MemoryMaps>(&process.thread.join("smaps_rollup")) else {
            return Process::at(process.thread.clone()).map_or(0, |now| now.resident_bytes);
        };
        let share = total_of(rollup.iter(), &["Pss_Anon", "Pss_Shmem", "SwapPss"]);
        if self.memory_files.is_empty() {
            return share;
        }
        // An open memory file is already counted whole.
        let maps = read::<MemoryMaps>(&process.thread.join("smaps"));
        let counted = maps.iter().flatten().filter(|map| {
            map.perms.contains(MMPermissions::SHARED)
                && self.memory_files.contains_key(&map.inode)
                && matches!(&map.pathname, MMapPath::Path(name) if name.to_string_lossy().starts_with(MEMFD))
        });
        share.saturating_sub(total_of(counted, &["Pss"]))
    }
}

fn total_of<'a>(maps: impl Iterator<Item = &'a MemoryMap>, keys: &[&str]) -> u64 {
    maps.flat_map(|map| keys.iter().filter_map(|key| map.extension.map.get(*key)))
        .sum()
}

impl Process {
    /// Once the first thread has ended, only the others' folders tell of the process's memory.
    fn read(folder: PathBuf) -> Self {
        Self::at(folder.clone())
            .or_else(|| entries(&folder.join("task")).find_map(Self::at))
            .unwrap_or(Self {
                thread: folder,
                resident_bytes: 0,
            })
    }

    fn at(thread: PathBuf) -> Option<Self> {
        let status: Status = read(&thread.join("status"))?;
        let kib = status.rssanon? + status.rssshmem.unwrap_or(0) + status.vmswap.unwrap_or(0);
        Some(Self {
            resident_bytes: kib * 1024,
            thread,
        })
    }
}

/// Each one's id and its folder in `/proc`. None where there is no `/proc`.
pub(super) fn descendants(root: u32) -> Vec<(i32, PathBuf)> {
    let mut children: HashMap<i32, Vec<(i32, PathBuf)>> = HashMap::new();
    for folder in entries("/proc".as_ref()).filter(|folder| !folder.is_symlink()) {
        if let Ok(Stat { pid, ppid, .. }) = Stat::from_file(folder.join("stat")) {
            children.entry(ppid).or_default().push((pid, folder));
        }
    }
    let (mut found, mut parents) = (Vec::new(), vec![root.cast_signed()]);
    while let Some(parent) = parents.pop() {
        for (id, folder) in children.remove(&parent).unwrap_or_default() {
            found.push((id, folder));
            parents.push(id);
        }
    }
    found
}

/// The most memory that this process and its children can have: the machine's, or their cgroup's.
pub fn machine_memory() -> Option<u64> {
    let installed = read::<Meminfo>("/proc/meminfo".as_ref()).map(|memory| memory.mem_total);
    let groups = read::<ProcessCGroups>("/proc/self/cgroup".as_ref());
    let allowed = groups.and_then(|groups| cgroup_memory(&groups, "/sys/fs/cgroup".as_ref()));
    installed.into_iter().chain(allowed).min()
}

/// The lowest limit on the way from each of `groups` up to `root`, in either version's layout.
fn cgroup_memory(groups: &ProcessCGroups, root: &Path) -> Option<u64> {
    let lowest = |group: &ProcessCGroup| {
        let (root, file) = match &group.controllers[..] {
            [] => (root.to_owned(), "memory.max"),
            [only] if only == "memory" => (root.join("memory"), "memory.limit_in_bytes"),
            _ => return None,
        };
        let limit = |group: &Path| {
            let text = fs::read_to_string(root.join(group).join(file)).ok()?;
            text.trim().parse().ok()
        };
        let groups = Path::new(group.pathname.trim_start_matches('/')).ancestors();
        groups.filter_map(limit).min()
    };
    groups.0.iter().filter_map(lowest).min()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

/// `None` if the process has gone. A process chooses its own name, which need not be UTF-8.
fn read<T: FromRead>(file: &Path) -> Option<T> {
    T::from_read(String::from_utf8_lossy(&fs::read(file).ok()?).as_bytes()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_cgroup_limit_on_the_way_to_the_root_counts() {
        let root = tempfile::tempdir().unwrap();
        for (file, limit) in [
            ("slice/memory.max", "4096\n"),
            ("slice/unit/memory.max", "max\n"),
            ("slice/tight/memory.max", "1024\n"),
            ("memory/memory.limit_in_bytes", "2048\n"),
        ] {
            let file = root.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, limit).unwrap();
        }
        let limit = |groups: &str| {
            cgroup_memory(
                &ProcessCGroups::from_read(groups.as_bytes()).unwrap(),
                root.path(),
            )
        };
        assert_eq!(limit("0::/slice/unit\n"), Some(4096));
        assert_eq!(limit("0::/slice/tight\n"), Some(1024));
        assert_eq!(limit("0::/\n"), None);
        // A container of version 1 sees its own group at the root, under the host's name for it.
        assert_eq!(
            limit("5:cpu:/slice\n4:memory:/docker/1\n0::/\n"),
            Some(2048)
        );
    }
}
