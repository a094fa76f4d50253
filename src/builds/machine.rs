//! What this machine offers to builds. Its operator decides that, never a repository.

use std::path::{Path, PathBuf};

use crate::config::gates::Gate;
use crate::sandbox::{self, BuildSandbox};

const GPU: &str = "gpu";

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
    /// The most memory that one step may use [default: three quarters of the machine's]
    #[arg(long, value_name = "MIB", env = "PINSET_BUILD_MEMORY_MIB", value_parser = clap::value_parser!(u64).range(1..))]
    pub build_memory_mib: Option<u64>,
}

impl Machine {
    /// The sandbox for `gate`, but for its folders; or why the gate cannot run here.
    pub(super) fn cell_for(&self, gate: &Gate) -> Result<BuildSandbox, String> {
        let lacking = gate.needs.iter().filter(|need| !self.have.contains(need));
        let lacking: Vec<_> = lacking.map(String::as_str).collect();
        if !lacking.is_empty() {
            return Err(format!("needs {}", lacking.join(" and ")));
        }
        let mounts = gate.mounts.iter().map(|path| self.mount(Path::new(path)));
        let bytes = |mib: u64| mib.saturating_mul(1 << 20);
        let most = (self.build_memory_mib.map(bytes))
            .or_else(|| Some(sandbox::machine_memory()? / 4 * 3))
            .unwrap_or(bytes(4096));
        Ok(BuildSandbox {
            checkout: PathBuf::new(),
            cache: None,
            mounts: mounts.collect::<Result<_, _>>()?,
            gpu: gate.needs.iter().any(|need| need == GPU),
            env: gate.env.clone(),
            memory_bytes: gate.memory_mib.map_or(most, |mib| bytes(mib).min(most)),
        })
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
