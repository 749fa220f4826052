//! Restates OpenGL's framebuffer fetch as reads of tile images, which glslang has.

use std::collections::BTreeSet;
use std::fmt::Write;

use rabench_mali_ir::ir::Stage;

use super::restate::renamed;
use super::syntax::{Edits, Piece, statement};

pub(super) fn read_from_tiles(edits: &mut Edits, stage: Stage) {
    if stage != Stage::Fragment {
        return;
    }
    // Each by its render target and the letter before its type.
    let (mut tiles, mut fetches) = (BTreeSet::<(usize, &str)>::new(), false);
    let mut read = |target: usize, letter: &'static str| {
        tiles.insert((target, letter));
        format!("colorAttachmentReadEXT({}{letter}{target})", renamed("tile"))
    };
    for at in 0..edits.tokens.len() {
        let (length, text) = match edits.text(at) {
            "gl_LastFragColorARM" => (1, read(0, "")),
            "gl_LastFragDepthARM" => (1, "depthAttachmentReadEXT()".to_owned()),
            "gl_LastFragStencilARM" => (1, "int(stencilAttachmentReadEXT())".to_owned()),
            "gl_LastFragData" => match (edits.text(at + 2).parse(), edits.text(at + 3)) {
                (Ok(target), "]") => (4, read(target, "")),
                _ => continue,
            },
            _ => continue,
        };
        match edits.declarators.iter().any(|it| it.name == at) {
            true => edits.replace(statement(&edits.tokens, at), []),
            false => edits.replace(at..at + length, [Piece::Text(text)]),
        }
        fetches = true;
    }
    let main = edits.tokens.windows(2).rposition(|it| it[0].is("main") && it[1].is("("));
    let body =
        main.and_then(|main| Some(main + edits.tokens[main..].iter().position(|it| it.is("{"))?));
    let has_inout = edits.tokens.iter().any(|it| it.is("inout"));
    let outputs =
        edits.declarators.iter().filter(|it| has_inout && edits.has_qualifier(it, "inout"));
    for output in Vec::from_iter(outputs.cloned()) {
        let qualifiers = statement(&edits.tokens, output.kind).start..output.kind;
        let find = |word| qualifiers.clone().find(|&at| edits.text(at) == word);
        let first = find("location").and_then(|at| edits.text(at + 2).parse().ok()).unwrap_or(0);
        let [kind, name] = [output.kind, output.name].map(|at| edits.text(at));
        let letter = ["i", "u"].into_iter().find(|it| kind.starts_with(it)).unwrap_or("");
        let length = output.lengths.first().and_then(|it| edits.text(it.start).parse().ok());
        let items = (0..length.unwrap_or(1).min(super::compatibility::UNITS)).map(|item| {
            let index = length.map_or(String::new(), |_| format!("[{item}]"));
            Piece::Text(format!("{name}{index} = {kind}({});", read(first + item, letter)))
        });
        let (items, direction) = (Vec::from_iter(items), find("inout"));
        if let Some((body, direction)) = body.zip(direction) {
            edits.insert_after(body, items);
            edits.replace(direction..direction + 1, ["out".into()]);
            fetches = true;
        }
    }
    if fetches {
        edits.prelude += "#extension GL_EXT_shader_tile_image : require\n";
    }
    for (target, letter) in tiles {
        let name = format!("{}{letter}{target}", renamed("tile"));
        _ = writeln!(
            edits.prelude,
            "layout(location = {target}) tileImageEXT mediump {letter}attachmentEXT {name};"
        );
    }
}
