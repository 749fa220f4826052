//! A folder to run commands in.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use rabench::allocators::Registry;
use tempfile::TempDir;

pub const RABENCH: &str = env!("CARGO_BIN_EXE_rabench");

pub const STILL_RUNNING: &str = "still running after 3 s: ";

pub struct Folder(TempDir);

pub struct Output {
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Runs `command`, which must exit with `status`.
    #[track_caller]
    pub fn of(command: Command, status: i32) -> Self {
        let run = assert_cmd::Command::from(command).assert().code(status);
        let text = |bytes: &[u8]| String::from_utf8(bytes.to_vec()).unwrap();
        let stderr = text(&run.get_output().stderr);
        // On a busy machine, any shader can be slow enough to be named.
        let lines = stderr.split_inclusive('\n').filter(|line| !line.starts_with(STILL_RUNNING));
        Self { stdout: text(&run.get_output().stdout), stderr: lines.collect() }
    }
}

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).expect(name)
    }

    /// `rabench`, with the words of `line`.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(RABENCH);
        command.current_dir(&self.0).args(line.split_whitespace());
        command
    }

    #[track_caller]
    pub fn expect(&self, status: i32, line: &str) -> Output {
        Output::of(self.command(line), status)
    }

    /// What a command prints that succeeds without a complaint.
    #[track_caller]
    pub fn stdout(&self, line: &str) -> String {
        let Output { stdout, stderr } = self.expect(0, line);
        assert_eq!(stderr, "");
        stdout
    }

    #[track_caller]
    pub fn refuses(&self, line: &str, cause: &str) {
        let Output { stdout, stderr } = self.expect(2, line);
        assert!(stderr.contains(cause) && stdout.is_empty(), "{line}: {stdout}{stderr}");
    }

    /// One column of what `run` gives for these arguments.
    #[track_caller]
    pub fn column(&self, arguments: &str, name: &str) -> Vec<String> {
        let line = format!("run --format csv {arguments}");
        // `--verify` says how much it reached.
        let csv = if line.contains("--verify") {
            self.expect(0, &line).stdout
        } else {
            self.stdout(&line)
        };
        column(&csv, name)
    }

    /// The same, as numbers.
    #[track_caller]
    pub fn figures(&self, arguments: &str, name: &str) -> Vec<f64> {
        self.column(arguments, name).iter().map(|cell| cell.parse().unwrap()).collect()
    }

    /// The one line of JSON that a command prints.
    #[track_caller]
    pub fn json(&self, line: &str) -> serde_json::Value {
        serde_json::from_str(&self.stdout(line)).unwrap()
    }
}

pub fn column(csv: &str, name: &str) -> Vec<String> {
    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    let index = reader.headers().unwrap().iter().position(|header| header == name).expect(name);
    reader.records().map(|record| record.unwrap()[index].to_owned()).collect()
}

pub fn allocators() -> Vec<&'static str> {
    Registry::builtin().defaults().map(|entry| entry.name()).collect()
}
