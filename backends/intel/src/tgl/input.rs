//! The files that hold programs: listings, and the archives of `INTEL_DEBUG=mda`.
//!
//! An archive has a listing after each pass, as `<hash>/FS/BRW16/95-01-top-down`. Those numbered 95
//! are the orders that the allocator was offered, and those numbered 96 follow allocation.
//! `<hash>/FS/ASM16/0` is the code, if the width was kept.

use std::collections::BTreeMap;
use std::io::Read;

use rabench_backend::{DriverListing, DriverOutput, File, Found, Miss, UNKNOWN_STAGE};
use rabench_backend::{decode, strip_escapes};

use super::adopt;
use crate::brw::{self, Form, Program, ReadError, Stage};

/// The ending of a listing's name.
pub const LISTING_ENDING: &str = ".brw";

/// The ending of an archive's name.
pub const ARCHIVE_ENDING: &str = ".mda.tar";

/// Whether a file is evidently an archive or a listing of Mesa's Intel compiler.
pub fn claims(file: &File) -> bool {
    is_archive(file) || File::name(file.path).ends_with(LISTING_ENDING)
}

fn is_archive(file: &File) -> bool {
    file.bytes.get(257..262) == Some(b"ustar") || File::name(file.path).ends_with(ARCHIVE_ENDING)
}

pub(super) fn read(file: &File) -> Result<Vec<Found<Program>>, String> {
    let path = file.path.display().to_string();
    if is_archive(file) {
        return archive(file.bytes, &path);
    }
    let text = strip_escapes(file.text());
    let lines: Vec<&str> = text.lines().collect();
    if lines.iter().any(|line| line.starts_with("Native code for ")) {
        return Err(format!(
            "{path}: this is finished code, as INTEL_DEBUG=fs,vs prints it; \
             only INTEL_DEBUG=mda saves a program before allocation"
        ));
    }
    let heading = lines.iter().position(|line| line.trim() == DriverListing::HEADING);
    let listing =
        heading.map(|at| DriverListing { text: lines[at + 1..].join("\n"), first_line: at + 2 });
    let own = lines[..heading.unwrap_or(lines.len())].join("\n");
    Ok(vec![found(&own, &path, DriverOutput { listing, statistics: None })?])
}

fn found(text: &str, path: &str, driver: DriverOutput) -> Result<Found<Program>, String> {
    match brw::read(text, Form::Virtual) {
        Ok(program) => {
            Ok(Found { driver, ..Found::new(program.stage.at_width(program.width), Ok(program)) })
        }
        Err(ReadError::Unsupported(feature)) => {
            Ok(Found::new(UNKNOWN_STAGE, Err(Miss::Skipped(feature))))
        }
        Err(error) => Err(format!("{path}:{error}")),
    }
}

/// What Mesa printed of one stage at one width.
#[derive(Default)]
struct Attempt {
    /// Each listing that the allocator was given, with its path in the archive.
    offered: Vec<(String, String)>,
    allocated: Option<String>,
    assembly: Option<String>,
}

fn archive(bytes: &[u8], path: &str) -> Result<Vec<Found<Program>>, String> {
    let attempts = attempts(bytes).map_err(|cause| format!("{path}: damaged archive: {cause}"))?;
    let mut shaders = Vec::new();
    // A width without code was dropped: it did not fit, or looked slower than a narrower one.
    for ((stage, width), attempt) in attempts.into_iter().filter(|it| it.1.assembly.is_some()) {
        let Some(stage) = Stage::ALL.into_iter().find(|it| it.abbreviation() == stage) else {
            shaders
                .push(Found::new(UNKNOWN_STAGE, Err(Miss::Skipped(format!("the stage {stage}")))));
            continue;
        };
        let Some((member, text)) = attempt.entering() else { continue };
        let listing = attempt.allocated.clone().map(|text| DriverListing { text, first_line: 1 });
        let statistics = attempt.assembly.as_deref().and_then(statistics);
        let mut shader =
            found(text, &format!("{path}: {member}"), DriverOutput { listing, statistics })?;
        shader.stage = stage.at_width(width);
        shader.program.iter_mut().for_each(|program| program.stage = stage);
        shaders.push(shader);
    }
    if shaders.is_empty() {
        return Err(format!(
            "{path}: it has no finished program of Mesa's brw compiler; is it cut short?"
        ));
    }
    Ok(shaders)
}

fn attempts(bytes: &[u8]) -> std::io::Result<BTreeMap<(String, u8), Attempt>> {
    let mut attempts: BTreeMap<_, Attempt> = BTreeMap::new();
    for entry in tar::Archive::new(bytes).entries()? {
        let entry = entry?;
        let member = String::from_utf8_lossy(&entry.path_bytes()).escape_debug().to_string();
        let [.., stage, folder, pass] = member.split('/').collect::<Vec<_>>()[..] else { continue };
        let Some((kind, Ok(width @ (8 | 16 | 32)))) =
            folder.split_at_checked(3).map(|it| (it.0, it.1.parse()))
        else {
            continue;
        };
        // Renumbering for banks is the last step that leaves the instructions in their order.
        let is_allocated =
            ["-post_ra_alloc", "-brw_opt_bank_conflicts"].iter().any(|it| pass.ends_with(it));
        let is_offered = pass.starts_with("95-");
        if !(kind == "ASM" || kind == "BRW" && (is_allocated || is_offered)) {
            continue;
        }
        // A sparse member can claim any size.
        let (size, mut content) = (entry.size(), Vec::new());
        if entry.take(bytes.len() as u64).read_to_end(&mut content)? as u64 != size {
            return Err(std::io::Error::other(format!("{member} is cut short")));
        }
        let attempt = attempts.entry((stage.to_owned(), width)).or_default();
        match kind {
            "ASM" => attempt.assembly = Some(decode(&content)),
            _ if is_allocated => attempt.allocated = Some(decode(&content)),
            _ => attempt.offered.push((member.clone(), decode(&content))),
        }
    }
    Ok(attempts)
}

impl Attempt {
    /// The listing that was allocated. It is the last, unless every order failed: Mesa then spills
    /// in the one of lowest pressure, which only the result tells if no pressure was printed.
    fn entering(&self) -> Option<&(String, String)> {
        let last = self.offered.last();
        let spilled = self.allocated.as_deref().filter(|text| text.contains("scratch_header"));
        let allocated = spilled.and_then(|text| brw::read(text, Form::Allocated).ok());
        let Some(mut allocated) =
            allocated.filter(|it| it.insts().any(|it| it.scratch().is_some()))
        else {
            return last;
        };
        let matching = self.offered.iter().filter(|(_, text)| {
            brw::read(text, Form::Virtual).is_ok_and(|it| adopt::pair(&it, &mut allocated).is_ok())
        });
        matching.min_by_key(|(_, text)| peak_pressure(text)).or(last)
    }
}

fn peak_pressure(listing: &str) -> Option<u32> {
    listing.rsplit_once("Maximum")?.1.split_whitespace().next()?.parse().ok()
}

/// Mesa's counts from the head of the code, as it words them for shader-db.
fn statistics(assembly: &str) -> Option<String> {
    let (_, line) = assembly.lines().find_map(|line| line.split_once(" shader: "))?;
    let words: Vec<&str> = line.split([' ', '.', ',']).filter(|word| !word.is_empty()).collect();
    let before = |unit: &str| words.windows(2).find(|pair| pair[1] == unit).map(|pair| pair[0]);
    let [inst, loops, cycles, scratch, sends] =
        ["instructions", "loops", "cycles", "spills:fills", "sends"].map(before);
    Some(format!(
        "{} inst, {} loops, {} cycles, {} spills:fills, {} sends",
        inst?, loops?, cycles?, scratch?, sends?
    ))
}
