//! A work tree with a git directory, as a script finds them in the nightly.
//!
//! A script can leave anything here, a hostile git configuration included. So even pinset's own
//! git commands run confined, and each use starts from a new `.git`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, UNIX_EPOCH};

use serde_json::Value;

use super::ScriptFolder;
use super::leftovers::{empty, remove, remove_untracked};
use super::output::ScriptOutput;
use crate::config::{SCRIPTS_FOLDER, ScriptCommand};
use crate::error::{Error, IoContext, Result};
use crate::git::Objects;
use crate::model::{CommitId, TreeId};
use crate::sandbox::{Finished, Invocation, Program, ScriptEnd, ScriptSandbox, Supervisor};

const MAX_SCRIPT_OUTPUT: usize = 4 << 20;
const MAX_SCRIPT_WRITES: u64 = 1 << 30;
const MAX_GIT_OUTPUT: usize = 256 << 20;
const GIT_TIME: Duration = Duration::from_secs(300);
const LARGE_CHECKOUT_TIME: Duration = Duration::from_millis(400);

/// In an argument, the file to which a script may write its report.
pub const REPORT_FILE: &str = "{report}";

const CONFIG: &str = "[core]\n\trepositoryformatversion = 0\n\tbare = false\n\
                      [user]\n\tname = pinset\n\temail = pinset@localhost\n[gc]\n\tauto = 0\n";

pub struct Checkout {
    dir: PathBuf,
    resources: Arc<Resources>,
    supervisor: Option<Supervisor>,
    installed: Option<ScriptFolder>,
    /// Held while `dir` is one that outlives the run.
    _lock: Option<File>,
}

impl Checkout {
    pub(super) fn new(dir: PathBuf, resources: Arc<Resources>) -> Self {
        Self {
            dir,
            resources,
            supervisor: None,
            installed: None,
            _lock: None,
        }
    }

    /// Takes up what an earlier run left in `dir`. `None` if another run is using it.
    pub(super) fn kept_in(dir: PathBuf, resources: Arc<Resources>) -> Option<Self> {
        std::fs::create_dir_all(&dir).ok()?;
        let lock = File::create(dir.join("lock")).ok()?;
        lock.try_lock().ok()?;
        Some(Self {
            _lock: Some(lock),
            ..Self::new(dir, resources)
        })
    }

    fn tree(&self) -> PathBuf {
        self.dir.join("tree")
    }

    /// The script's home, and its place for temporary files.
    fn home(&self) -> PathBuf {
        self.dir.join("home")
    }

    fn scripts(&self) -> PathBuf {
        self.dir.join("scripts")
    }

    /// A copy of the index that no script can reach. git tells by it what a script changed.
    fn kept_index(&self) -> PathBuf {
        self.dir.join("index")
    }

    pub fn git_file(&self, name: &str) -> PathBuf {
        self.tree().join(".git").join(name)
    }

    pub(super) fn supervisor(&mut self) -> Result<&mut Supervisor> {
        let supervisor = match self.supervisor.take() {
            Some(supervisor) => supervisor,
            None => {
                self.create_folders()?;
                let write = vec![self.tree(), self.home()];
                let read = [&self.resources.readable[..], &[self.scripts()]].concat();
                Supervisor::start(&ScriptSandbox { read, write })?
            }
        };
        Ok(self.supervisor.insert(supervisor))
    }

    fn create_folders(&self) -> Result<()> {
        let objects = self.resources.object_dir.clone();
        let mut folders = [self.tree(), self.home(), self.scripts(), objects].into_iter();
        let created = folders.try_for_each(std::fs::create_dir_all);
        created.doing("create a checkout for the scripts")
    }

    fn start(&mut self, invocation: &Invocation) -> Result<Finished> {
        if self.resources.unconfined {
            return invocation.run_unconfined();
        }
        self.supervisor()?.run(invocation)
    }

    pub fn install(&mut self, objects: &Objects, folder: &ScriptFolder) -> Result<()> {
        self.create_folders()?;
        if self.installed.take().as_ref() != Some(folder) {
            empty(&self.scripts()).doing("replace the scripts")?;
            folder.write_to(objects, &self.scripts())?;
        }
        self.installed = Some(folder.clone());
        Ok(())
    }

    /// Leaves `HEAD` at `head`, and exactly `tree` in the index and the files.
    pub fn reset(&mut self, objects: &Objects, head: CommitId, tree: TreeId) -> Result<()> {
        self.fill(objects, head, tree).or_else(|_| {
            // A script or a crash may have left what git cannot use, so start from nothing.
            self.discard()?;
            self.fill(objects, head, tree)
        })
    }

    /// Removes the files, so that the next use writes them all.
    pub fn discard(&self) -> Result<()> {
        crate::folder::make_removable(&self.dir);
        remove(&self.kept_index())
            .and_then(|()| empty(&self.tree()))
            .and_then(|()| empty(&self.home()))
            .doing("empty the scripts' checkout")
    }

    fn fill(&mut self, objects: &Objects, head: CommitId, tree: TreeId) -> Result<()> {
        // Files that were written under other attributes may have other line endings.
        let attributes = postcard::to_stdvec(&objects.attributes(tree)?).map_err(Error::bug)?;
        let record = self.dir.join("attributes");
        let reuse = self.kept_index().exists()
            && std::fs::read(&record).is_ok_and(|recorded| recorded == attributes);
        self.lay_out(head, reuse)
            .and_then(|()| std::fs::write(&record, attributes))
            .doing("reset the scripts' checkout")?;
        if reuse {
            remove_untracked(objects, tree, &self.tree())?;
        }
        let start = Instant::now();
        self.git(
            &["read-tree", "--reset", "-u", &tree.to_string()],
            Vec::new(),
        )?;
        if !reuse && start.elapsed() > LARGE_CHECKOUT_TIME {
            self.outdate_files().doing("write the checkout's index")?;
        }
        self.keep_index()
    }

    /// git hashes every file that is from the same second as its index, in each command. For a
    /// large tree it is quicker to wait for the next second, and write the index again.
    fn outdate_files(&self) -> std::io::Result<()> {
        let now = UNIX_EPOCH.elapsed().unwrap_or_default();
        // Files are dated by a clock that lags by a few milliseconds.
        std::thread::sleep(Duration::from_millis((1010 - now.subsec_millis()).into()));
        let index = self.git_file("index");
        std::fs::write(&index, std::fs::read(&index)?)
    }

    fn lay_out(&self, head: CommitId, reuse: bool) -> std::io::Result<()> {
        empty(&self.home())?;
        if reuse {
            remove(&self.tree().join(".git"))?
        } else {
            remove(&self.kept_index()).and_then(|()| empty(&self.tree()))?
        }
        for folder in ["objects/info", "refs/heads", "refs/tags"] {
            std::fs::create_dir_all(self.git_file(folder))?;
        }
        let borrowed = self.resources.object_dir.as_os_str().as_encoded_bytes();
        std::fs::write(self.git_file("objects/info/alternates"), borrowed)?;
        std::fs::write(self.git_file("config"), CONFIG)?;
        std::fs::write(self.git_file("HEAD"), format!("{head}\n"))?;
        if reuse {
            // Renaming keeps its date, by which git knows which entries it must not trust.
            std::fs::rename(self.kept_index(), self.git_file("index"))?;
        }
        Ok(())
    }

    /// Call it after git has changed the files, and before a script runs.
    pub fn keep_index(&self) -> Result<()> {
        std::fs::read(self.git_file("index"))
            .and_then(|index| std::fs::write(self.kept_index(), index))
            .doing("keep the checkout's index")
    }

    /// Call it only between `reset` and the first script, while `.git` is pinset's own.
    pub fn write_git_file(&self, name: &str, content: &str) -> Result<()> {
        std::fs::write(self.git_file(name), content).doing(format_args!("write {name}"))
    }

    /// What git printed, or its own words for a failure.
    pub fn git(&mut self, arguments: &[&str], input: Vec<u8>) -> Result<Vec<u8>> {
        let finished = self.try_git(arguments, input)?;
        match finished.ending {
            ScriptEnd::Exit(0) => Ok(finished.stdout),
            _ => Err(self.git_failure(finished)),
        }
    }

    pub fn git_failure(&self, finished: Finished) -> Error {
        let said = self.ran("git", finished).last_line().to_owned();
        Error::trouble(
            format!("cannot prepare a checkout for the fork's scripts: git says: {said}"),
            "try again; if it persists, git's message names what to mend",
        )
    }

    pub fn try_git(&mut self, arguments: &[&str], input: Vec<u8>) -> Result<Finished> {
        let invocation = Invocation {
            arguments: arguments.iter().map(OsString::from).collect(),
            input,
            ..self.invocation("git", self.installed_program("git")?)
        };
        self.start(&invocation)
    }

    /// Runs `command` with `more` arguments, among which only `REPORT_FILE` is replaced.
    pub fn run(
        &mut self,
        command: &ScriptCommand,
        tag: Option<&str>,
        more: &[&str],
        time: Duration,
    ) -> Result<ScriptOutput> {
        let (scripts, report) = (self.scripts(), self.home().join("report.json"));
        let expand = |word: &str| {
            let word = tag.map_or(word.into(), |tag| word.replace("{tag}", tag));
            let parts: Vec<_> = word.split(SCRIPTS_FOLDER).map(OsString::from).collect();
            parts.join(scripts.as_os_str())
        };
        let program = if is_installed_program(command.program()) {
            self.installed_program(command.program())?
        } else {
            self.tree().join(expand(command.program()))
        };
        let more = more.iter().map(|&word| match word {
            REPORT_FILE => report.clone().into_os_string(),
            word => word.into(),
        });
        let arguments = command.arguments().iter().map(|word| expand(word));
        let invocation = Invocation {
            arguments: arguments.chain(more).collect(),
            time,
            max_output: MAX_SCRIPT_OUTPUT,
            max_written: Some(MAX_SCRIPT_WRITES),
            ..self.invocation(command.name(), program)
        };
        let finished = self.start(&invocation)?;
        // No script can reach these. Without them it may have judged a tree that lacked files.
        if !self.kept_index().exists() || !self.resources.object_dir.exists() {
            return Err(Error::trouble(
                format!("pinset's cache was removed while {} ran", command.name()),
                "run it again",
            ));
        }
        let ran = self.ran(command.name(), finished);
        match ran.what_was_withheld() {
            None => Ok(ran),
            Some(said) => Err(Error::input(
                format!(
                    "{} needs something that it does not get from pinset: {said}",
                    ran.name
                ),
                "scripts get the standard library, git and the files beside the pin file, and no \
                 network; mend the script, or set its rule to \"built-in\" under [nightly]",
            )),
        }
    }

    /// What the last script wrote to `REPORT_FILE`; null if that is not JSON.
    pub fn report(&self) -> Value {
        // A link could lead to a file that the script cannot read itself.
        let mut options = std::fs::OpenOptions::new();
        let file = options
            .read(true)
            .custom_flags(libc::O_NOFOLLOW)
            .open(self.home().join("report.json"));
        let file = file.map(|file| std::io::BufReader::new(file.take(MAX_SCRIPT_OUTPUT as u64)));
        file.ok()
            .and_then(|file| serde_json::from_reader(file).ok())
            .unwrap_or_default()
    }

    fn installed_program(&self, name: &str) -> Result<PathBuf> {
        let program = self.resources.programs.get(name).ok_or_else(|| {
            Error::input(
                format!("{name} cannot start: there is no such program that can run confined"),
                "install it and put it on PATH, or mend its command under [nightly]",
            )
        })?;
        Ok(program.path.clone())
    }

    fn invocation(&self, name: &str, program: PathBuf) -> Invocation {
        let found = self
            .resources
            .programs
            .values()
            .filter_map(|program| program.path.parent());
        let system = ["/usr/local/bin", "/usr/bin", "/bin"].map(Path::new);
        let own = found.filter(|folder| !system.contains(folder));
        let environment = [
            (
                "PATH",
                std::env::join_paths(own.chain(system)).unwrap_or_default(),
            ),
            ("HOME", self.home().into()),
            ("TMPDIR", self.home().into()),
            ("USER", "pinset".into()),
            ("LOGNAME", "pinset".into()),
            ("LC_ALL", "C.UTF-8".into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("GIT_ATTR_NOSYSTEM", "1".into()),
        ];
        Invocation {
            name: name.into(),
            program,
            arguments: Vec::new(),
            dir: self.tree(),
            environment: environment.map(|(name, value)| (name.into(), value)).into(),
            input: Vec::new(),
            time: GIT_TIME,
            max_output: MAX_GIT_OUTPUT,
            max_written: None,
        }
    }

    /// Output is remembered and published, so it names no folder of this machine.
    fn ran(&self, name: &str, finished: Finished) -> ScriptOutput {
        let text = |bytes: Vec<u8>| {
            let dir = self.dir.to_string_lossy();
            String::from_utf8_lossy(&bytes)
                .replace(&format!("{dir}/scripts"), SCRIPTS_FOLDER)
                .replace(&format!("{dir}/tree/"), "")
                .replace(&format!("{dir}/tree"), ".")
                .replace(&format!("{dir}/home"), "~")
        };
        ScriptOutput {
            name: name.into(),
            ending: finished.ending,
            stdout: text(finished.stdout),
            stderr: text(finished.stderr),
        }
    }
}

/// What every checkout is given.
pub(super) struct Resources {
    /// By the name that a command uses.
    pub programs: BTreeMap<String, Program>,
    /// The engine's own objects.
    pub object_dir: PathBuf,
    pub readable: Vec<PathBuf>,
    pub unconfined: bool,
}

/// As opposed to a file of `{scripts}` or of the checkout.
pub(super) fn is_installed_program(name: &str) -> bool {
    name.starts_with('/') || !name.contains('/')
}
