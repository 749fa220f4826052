//! The README and `docs/`: their commands run, print what is shown, and their links lead somewhere.
//!
//! An `sh` block's lines that start with `rabench` or `grep` go to a shell, in a folder with small
//! stand-ins for the files that they name. In a `console` block, what follows a `$` line must be among
//! its output, in order, apart from lines of `…`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use walkdir::WalkDir;

use crate::folder::{Folder, Output, RABENCH};

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let docs = WalkDir::new("docs").into_iter().map(|entry| entry.unwrap().into_path());
    let pages = docs.filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    pages.chain(["README.md".into()]).map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
}

/// Each fenced block's language and text.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

fn stand_ins() -> Folder {
    let copy = |path| fs::read_to_string(path).unwrap();
    let (source, script) = (copy("corpus/post/fxaa.frag"), "examples/python/spill_all.py");
    let policy = "examples/python/furthest.py";
    let folder = Folder::with(&[
        ("blur.frag", &source),
        ("shaders/blur.frag", &source),
        ("shader-db/shaders/blur.frag", &source),
        ("crash.bir", &copy("tests/files/reduce/failure.bir")),
        (script, &copy(script)),
        (policy, &copy(policy)),
        ("dumps/blur.txt", crate::samples::DUMP),
        ("freedreno.txt", include_str!("a630.txt")),
    ]);
    folder
        .write("listings/a.bir", "shader: MESA_SHADER_FRAGMENT\nblock0 {\n   0 = FRCP.f32 u0\n}\n");
    folder.write("uber.bir", &folder.stdout("generate --instructions 120 --pressure 48"));
    folder.stdout("run shaders -f json -o baseline.json");
    folder.write("after.json", &folder.read("baseline.json"));
    let log = folder.stdout("run shaders");
    ["before.log", "after.log"].iter().for_each(|name| folder.write(name, &log));
    folder.write("mesa.log", &(log + &folder.stdout("run listings")));
    folder
}

#[track_caller]
fn shell(folder: &Folder, line: &str) -> String {
    let mut command = Command::new("sh");
    let script = format!("rabench() {{ \"$RABENCH\" \"$@\"; }}; {line}");
    command.current_dir(folder.path("")).envs([("RABENCH", RABENCH), ("HOME", ".")]);
    command.args(["-c", &script]);
    Output::of(command, 0).stdout
}

/// `line`, with fuzzing cut short.
fn brief(line: &str) -> String {
    let line = line.split(" #").next().unwrap();
    match line.split_once(" --count ") {
        _ if !line.starts_with("rabench fuzz") => line.to_owned(),
        Some((start, _)) => format!("{start} --count 1"),
        None => format!("{line} --count 1"),
    }
}

#[test]
fn every_command_runs_and_prints_what_is_shown() {
    let has_python = Command::new("python3").arg("--version").output().is_ok();
    let (mut commands, mut shown) = (0, 0);
    for (path, page) in pages() {
        let (mut folder, mut output) = (None, String::new());
        let lines = blocks(&page)
            .flat_map(|(language, text)| text.lines().map(move |it| (language, it.trim())));
        for (language, line) in lines {
            let command = match language {
                "sh" => Some(line).filter(|it| it.starts_with("rabench") || it.starts_with("grep")),
                "console" => line.strip_prefix("$ "),
                _ => None,
            };
            if let Some(command) = command.filter(|it| has_python || !it.contains("python3")) {
                output = shell(folder.get_or_insert_with(stand_ins), &brief(command));
                commands += 1;
            } else if language == "console" && line != "…" {
                let found = output.split_once(line.trim_end_matches('…'));
                let (_, rest) = found.unwrap_or_else(|| panic!("{path:?}: {line}\n{output}"));
                (output, shown) = (rest.to_owned(), shown + 1);
            }
        }
    }
    assert!(commands > 40 && shown > 20, "{commands} commands, {shown} lines");
}

/// The anchors that GitHub gives to the headings of `page`.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let kept = heading.chars().filter(|&c| c.is_alphanumeric() || "-_ ".contains(c));
        kept.collect::<String>().trim().to_lowercase().replace(' ', "-")
    };
    fs::read_to_string(page).unwrap().lines().filter(|it| it.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_link_leads_somewhere() {
    let mut count = 0;
    for (path, page) in pages() {
        let prose = page.split("```").step_by(2);
        let links = prose.flat_map(|text| text.split("](").skip(1));
        let links = links.filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let is_there = target.exists()
                && (anchor.is_empty() || anchors(&target).iter().any(|it| it == anchor));
            assert!(is_there, "{path:?}: {link}");
            count += 1;
        }
    }
    assert!(count > 50);
}
