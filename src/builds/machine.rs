//! What this machine offers to builds. Its operator decides that, never a repository.

use std::path::{Path, PathBuf};

use procfs_core::{CpuInfo, FromRead};

use crate::config::gates::Gate;
use crate::sandbox::{self, BuildSandbox};

const GPU: &str = "gpu";
const DEFAULT_DISK_MIB: u64 = 50 << 10;

#[derive(Debug, Clone, Default, clap::Args)]
pub struct Machine {
    /// What this machine has for gates that need it, such as gpu
    #[arg(long, value_name = "LABEL", env = "PINSET_HAVE", value_delimiter = ',')]
    pub have: Vec<String>,
    /// Let gates mount this folder, and anything in it, read-only
    #[arg(
        long,
        value_name = "DIR",
        env = "PINSET_ALLOW_MOUNTS",
        value_delimiter = ','
    )]
    pub allow_mount: Vec<PathBuf>,
    /// Show builds this installation of compilers, with its bin first on PATH; repeatable
    #[arg(
        long,
        value_name = "DIR",
        env = "PINSET_TOOLCHAINS",
        value_delimiter = ','
    )]
    pub toolchain: Vec<PathBuf>,
    /// The most memory that one step may use [default: three quarters of the machine's, or its cgroup's]
    #[arg(long, value_name = "MIB", env = "PINSET_BUILD_MEMORY_MIB", value_parser = clap::value_parser!(u64).range(1..))]
    pub build_memory_mib: Option<u64>,
    /// The most disk space that one build's checkout and cache may take [default: 51200]
    #[arg(long, value_name = "MIB", env = "PINSET_BUILD_DISK_MIB", value_parser = clap::value_parser!(u64).range(1..))]
    pub build_disk_mib: Option<u64>,
    /// What reports call this machine's hardware [default: its processor, and NVIDIA GPUs]
    #[arg(long, value_name = "NAME", env = "PINSET_DEVICE")]
    pub device: Option<String>,
}

/// Where mends are compiled.
#[derive(Clone)]
pub struct BuildSite {
    pub machine: Machine,
    pub dir: PathBuf,
    /// Someone is waiting, so the units that seldom have an error are left out.
    pub is_quick: bool,
}

impl Machine {
    /// With the settings of `earlier` wherever this has none.
    pub fn or(self, earlier: Self) -> Self {
        fn or<T>(now: Vec<T>, earlier: Vec<T>) -> Vec<T> {
            if now.is_empty() { earlier } else { now }
        }
        Self {
            have: or(self.have, earlier.have),
            allow_mount: or(self.allow_mount, earlier.allow_mount),
            toolchain: or(self.toolchain, earlier.toolchain),
            build_memory_mib: self.build_memory_mib.or(earlier.build_memory_mib),
            build_disk_mib: self.build_disk_mib.or(earlier.build_disk_mib),
            device: self.device.or(earlier.device),
        }
    }

    /// The sandbox for `gate`, but for its folders; or why the gate cannot run here.
    pub fn sandbox_for(&self, gate: &Gate) -> Result<BuildSandbox, String> {
        if let Some(file) = &gate.workflow {
            return Err(format!("is the workflow {file}, which only the App starts"));
        }
        let lacking = gate.needs.iter().filter(|need| !self.have.contains(need));
        let lacking: Vec<_> = lacking.map(String::as_str).collect();
        if !lacking.is_empty() {
            return Err(format!("needs {}", lacking.join(" and ")));
        }
        let mounts = gate.mounts.iter().map(|path| self.mount(Path::new(path)));
        let bytes = |mib: u64| mib.saturating_mul(1 << 20);
        let most = self
            .build_memory_mib
            .map(bytes)
            .or_else(|| Some(sandbox::machine_memory()? / 4 * 3))
            .unwrap_or(bytes(4096));
        let disk_mib = self.build_disk_mib.unwrap_or(DEFAULT_DISK_MIB);
        let toolchains = self.toolchain.iter().map(|dir| {
            dir.canonicalize().map_err(|_| {
                format!(
                    "needs the toolchain {}, which is not on this machine",
                    dir.display()
                )
            })
        });
        let sandbox = BuildSandbox {
            toolchains: toolchains.collect::<Result<_, _>>()?,
            mounts: mounts.collect::<Result<_, _>>()?,
            gpu: gate.needs.iter().any(|need| need == GPU),
            env: gate.env.clone(),
            memory_bytes: gate.memory_mib.map_or(most, |mib| bytes(mib).min(most)),
            disk_bytes: bytes(gate.disk_mib.map_or(disk_mib, |mib| mib.min(disk_mib))),
            ..BuildSandbox::default()
        };
        let is_there = |name: &&String| {
            sandbox
                .search_path()
                .any(|folder| folder.join(name).is_file())
        };
        match gate.programs.iter().find(|name| !is_there(name)) {
            Some(name) => Err(format!(
                "needs {name}, which is neither under /usr nor in a --toolchain"
            )),
            None => Ok(sandbox),
        }
    }

    /// What a build in `sandbox` runs on.
    pub(super) fn device(&self, sandbox: &BuildSandbox) -> String {
        if let Some(name) = &self.device {
            return name.clone();
        }
        let model = |file: &Path| {
            let table = std::fs::read_to_string(file).ok()?;
            let name = table.lines().find_map(|line| line.strip_prefix("Model:"))?;
            Some(name.trim().to_owned())
        };
        let cards = std::fs::read_dir("/proc/driver/nvidia/gpus").into_iter();
        let cards = cards.flatten().flatten().filter(|_| sandbox.gpu);
        let mut names: Vec<_> = cards
            .filter_map(|card| model(&card.path().join("information")))
            .collect();
        names.sort();
        names.dedup();
        let processors = CpuInfo::from_file("/proc/cpuinfo").ok();
        let processor = processors.as_ref().and_then(|all| all.model_name(0));
        names.push(processor.unwrap_or(std::env::consts::ARCH).into());
        names.join(", ")
    }

    fn mount(&self, shown: &Path) -> Result<(PathBuf, PathBuf), String> {
        let name = shown.display();
        let forbidden = || format!("needs {name}, which --allow-mount does not allow");
        // Asked before the disk is, so that the answer tells nothing about other paths.
        let named =
            |root: &PathBuf| std::path::absolute(root).is_ok_and(|root| shown.starts_with(root));
        if !self.allow_mount.iter().any(named) {
            return Err(forbidden());
        }
        let real = shown
            .canonicalize()
            .map_err(|_| format!("needs {name}, which is not on this machine"))?;
        // A link inside an allowed folder may lead out of it.
        let mut roots = self
            .allow_mount
            .iter()
            .filter_map(|root| root.canonicalize().ok());
        if !roots.any(|root| real.starts_with(root)) {
            return Err(forbidden());
        }
        Ok((real, shown.into()))
    }
}
