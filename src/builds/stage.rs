//! Copies the fork's files that a gate is shown.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::{fs, io};

use sha2::{Digest, Sha256};

use super::fork::{FORK, Fork, LOOSE_SCRIPTS, Stage, VARIABLE, names_fork};
use super::{BuildPlan, Builder, folders};
use crate::config::gates::Gate;
use crate::engine::calls::fork_path;
use crate::error::{IoContext, Result};
use crate::git::UserClone;

impl Builder<'_> {
    /// The sandbox for `gate`, or why the gate cannot run here.
    pub(super) fn stage(
        &self,
        plan: &BuildPlan,
        gate: &Gate,
        script: &str,
    ) -> Result<Result<Stage, String>> {
        let mut stage = match self.machine.sandbox_for(gate) {
            Err(reason) => return Ok(Err(reason)),
            Ok(sandbox) => Stage {
                sandbox,
                digest: String::new(),
                scripts: format!("{FORK}/{}", plan.fork.set_folder),
                _copy: None,
            },
        };
        let paths = plan.fork_paths(gate, script);
        let loose = plan
            .fork
            .loose_folder
            .as_ref()
            .filter(|_| plan.uses_scripts(gate));
        if paths.is_empty() && loose.is_none() {
            return Ok(Ok(stage));
        }
        let copy = folders::checkout(&self.absolute_dir()?.join("checkouts"))?;
        let (fork, scripts) = (copy.files().join("fork"), copy.files().join("scripts"));
        self.copy_fork(&plan.fork, &paths, &fork)?;
        stage.sandbox.inputs.push((fork, FORK));
        stage.sandbox.env.insert(VARIABLE.into(), FORK.into());
        if let Some(folder) = loose {
            copy_regular_files(folder, &scripts).doing("copy the files beside the pin file")?;
            stage.sandbox.inputs.push((scripts, LOOSE_SCRIPTS));
            stage.scripts = LOOSE_SCRIPTS.into();
        }
        stage.digest = digest_of_folder(&copy.files()).doing("read the fork's files")?;
        stage._copy = Some(copy);
        Ok(Ok(stage))
    }

    pub(super) fn copy_fork(&self, fork: &Fork, paths: &[String], dir: &Path) -> Result<()> {
        fs::create_dir_all(dir).doing(format_args!("create {}", dir.display()))?;
        match (fork.commits, &fork.clone) {
            _ if paths.is_empty() => Ok(()),
            (Some(commits), _) => self.trees.check_out_fork(commits, paths, dir),
            (None, Some(clone)) => copy_work_tree(clone, paths, dir),
            (None, None) => Ok(()),
        }
    }
}

/// Takes what `git add --all` would, so no build output and no ignored secret.
pub(super) fn copy_work_tree(clone: &UserClone, paths: &[String], dir: &Path) -> Result<()> {
    let Some(root) = clone.work_tree() else {
        return Ok(());
    };
    let mut arguments = vec!["--literal-pathspecs", "ls-files", "-z", "--deduplicate"];
    arguments.extend(["--cached", "--others", "--exclude-standard", "--"]);
    arguments.extend(
        paths
            .iter()
            .map(String::as_str)
            .filter(|path| !path.is_empty()),
    );
    let listing = clone.run(&arguments, "list the clone's files")?;
    for name in listing.split(|byte| *byte == 0) {
        let name = Path::new(std::ffi::OsStr::from_bytes(name));
        let (from, to) = (root.join(name), dir.join(name));
        // git still lists what lay in a folder that has since become a link.
        let behind_link = name
            .ancestors()
            .skip(1)
            .any(|folder| folder != Path::new("") && root.join(folder).is_symlink());
        if behind_link || !(from.is_symlink() || from.is_file()) {
            continue;
        }
        let copied = to
            .parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| match fs::read_link(&from) {
                Ok(target) => std::os::unix::fs::symlink(target, &to),
                Err(_) => fs::copy(&from, &to).map(drop),
            });
        copied.doing(format_args!("copy {}", from.display()))?;
    }
    Ok(())
}

pub(super) fn copy_regular_files(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in from.read_dir()? {
        let entry = entry?;
        if entry.file_type()?.is_file() {
            fs::copy(entry.path(), to.join(entry.file_name()))?;
        }
    }
    Ok(())
}

pub(super) fn digest_of_folder(root: &Path) -> io::Result<String> {
    let mut whole = Sha256::new();
    for entry in walkdir::WalkDir::new(root).sort_by_file_name() {
        let entry = entry?;
        let (path, about) = (entry.path(), entry.path().symlink_metadata()?);
        let name = path.strip_prefix(root).unwrap_or(path);
        let mut content = Sha256::new();
        if about.is_symlink() {
            content.update(fs::read_link(path)?.as_os_str().as_bytes());
        } else if !about.is_dir() {
            io::copy(&mut fs::File::open(path)?, &mut content)?;
        }
        whole.update(Sha256::digest(name.as_os_str().as_bytes()));
        whole.update(about.permissions().mode().to_le_bytes());
        whole.update(content.finalize());
    }
    Ok(hex::encode(whole.finalize()))
}

impl BuildPlan {
    /// The words of every command that `gate` runs.
    fn words_of<'a>(&'a self, gate: &'a Gate) -> impl Iterator<Item = &'a String> {
        let probes = self.kinds_in(gate).into_values();
        gate.step
            .iter()
            .map(|step| &step.run)
            .chain(gate.env.values())
            .chain(gate.matrix.iter().flatten())
            .chain(probes.flat_map(|kind| kind.optional.iter().flatten().chain(&kind.command)))
    }

    fn uses_scripts(&self, gate: &Gate) -> bool {
        self.words_of(gate).any(|word| word.contains("{scripts}"))
    }

    /// What `gate` is shown while it also runs `script`. No path lies inside another.
    pub(super) fn fork_paths(&self, gate: &Gate, script: &str) -> Vec<String> {
        let mut paths = match &gate.fork_files {
            Some(listed) => listed.iter().map(|path| fork_path(path)).collect(),
            None if names_fork(script) || self.words_of(gate).any(|word| names_fork(word)) => {
                vec![""]
            }
            None => Vec::new(),
        };
        if self.uses_scripts(gate) && self.fork.loose_folder.is_none() {
            paths.push(&self.fork.set_folder);
        }
        paths.sort_unstable();
        paths.dedup();
        let holds = |outer: &str, path: &str| outer != path && Path::new(path).starts_with(outer);
        let outermost = paths
            .iter()
            .filter(|path| !paths.iter().any(|outer| holds(outer, path)));
        outermost.map(|path| (*path).to_owned()).collect()
    }

    /// Differs whenever a file of the fork's differs that `gate` can read, or that is its workflow.
    pub fn fork_key(&self, gate: &Gate, script: &str) -> Vec<Option<&String>> {
        let ids = &self.fork.ids;
        let shown = self.fork_paths(gate, script).into_iter();
        let workflow = gate.workflow_path().map(|path| ids.workflows.get(&path));
        shown
            .map(|path| ids.merged.get(&path))
            .chain(workflow)
            .collect()
    }
}
