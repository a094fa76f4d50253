//! What a tree of processes uses, read from `/proc`.
//!
//! A resource limit binds one process, not a parallel build, and GPU drivers and sanitizers reserve
//! far more address space than they touch. A cgroup needs rights that a worker may not have.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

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
            processes: descendants(root).into_iter().map(Process::read).collect(),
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
        let Ok(rollup) = fs::read_to_string(process.thread.join("smaps_rollup")) else {
            return Process::at(process.thread.clone()).map_or(0, |now| now.resident_bytes);
        };
        let share = kib_fields(&rollup, &["Pss_Anon:", "Pss_Shmem:", "SwapPss:"]);
        if self.memory_files.is_empty() {
            return share;
        }
        // An open memory file is already counted whole.
        let (mut is_counted, mut counted) = (false, 0);
        for line in text(&process.thread.join("smaps")).lines() {
            let words: Vec<_> = line.split_whitespace().collect();
            match words[..] {
                ["Pss:", ..] if is_counted => counted += kib_fields(line, &["Pss:"]),
                [range, mode, _, _, inode, ref name @ ..] if range.contains('-') => {
                    is_counted = mode.ends_with('s')
                        && name.first().is_some_and(|name| name.starts_with(MEMFD))
                        && inode
                            .parse()
                            .is_ok_and(|inode| self.memory_files.contains_key(&inode));
                }
                _ => {}
            }
        }
        share.saturating_sub(counted)
    }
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
        let status = text(&thread.join("status"));
        field(&status, "RssAnon:").map(|_| Self {
            resident_bytes: kib_fields(&status, &["RssAnon:", "RssShmem:", "VmSwap:"]),
            thread,
        })
    }
}

fn descendants(root: u32) -> Vec<PathBuf> {
    let mut children: HashMap<u64, Vec<(u64, PathBuf)>> = HashMap::new();
    for folder in entries("/proc".as_ref()) {
        if let Some(id) = folder.file_name().and_then(|id| id.to_str()?.parse().ok())
            && let Some(parent) = field(&text(&folder.join("status")), "PPid:")
        {
            children.entry(parent).or_default().push((id, folder));
        }
    }
    let (mut found, mut parents) = (Vec::new(), vec![u64::from(root)]);
    while let Some(parent) = parents.pop() {
        for (id, folder) in children.remove(&parent).unwrap_or_default() {
            found.push(folder);
            parents.push(id);
        }
    }
    found
}

/// The most memory that this process and its children can have: the machine's, or their cgroup's.
pub fn machine_memory() -> Option<u64> {
    let installed = field(&text("/proc/meminfo".as_ref()), "MemTotal:").map(|kib| kib * 1024);
    let groups = text("/proc/self/cgroup".as_ref());
    let allowed = cgroup_memory(&groups, "/sys/fs/cgroup".as_ref());
    installed.into_iter().chain(allowed).min()
}

/// The lowest limit on the way from each of `groups` up to `root`, in either version's layout.
fn cgroup_memory(groups: &str, root: &Path) -> Option<u64> {
    let lowest = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (root, file) = match controllers {
            "" => (root.to_owned(), "memory.max"),
            "memory" => (root.join("memory"), "memory.limit_in_bytes"),
            _ => return None,
        };
        let limit = |group: &Path| text(&root.join(group).join(file)).trim().parse().ok();
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        groups.filter_map(limit).min()
    };
    groups.lines().filter_map(lowest).min()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

/// Empty if the process has gone. A process chooses its own name, which need not be UTF-8.
fn text(file: &Path) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into()
}

fn kib_fields(table: &str, keys: &[&str]) -> u64 {
    keys.iter().filter_map(|key| field(table, key)).sum::<u64>() * 1024
}

fn field(table: &str, key: &str) -> Option<u64> {
    let value = table.lines().find_map(|line| line.strip_prefix(key))?;
    value.split_whitespace().next()?.parse().ok()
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
        let limit = |groups| cgroup_memory(groups, root.path());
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
