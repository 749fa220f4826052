//! Piglit's `.shader_test` files, in which shader-db keeps the stages of a program.

/// A section that holds a shader.
#[derive(Debug, PartialEq)]
pub(super) struct Section<'a> {
    /// Its heading without the brackets, such as `vertex shader`.
    pub heading: &'a str,
    pub text: &'a str,
    /// The line of the file on which `text` starts.
    pub first_line: usize,
}

/// The sections that hold shaders, in the file's order. `[require]`, `[test]` and the like have no
/// bearing on compilation.
pub(super) fn shaders(text: &str) -> Vec<Section<'_>> {
    let mut sections: Vec<Section> = Vec::new();
    let (mut start, mut end) = (0, 0);
    for (index, line) in text.split_inclusive('\n').enumerate() {
        end += line.len();
        if let Some(heading) = heading(line) {
            sections.push(Section { heading, text: "", first_line: index + 2 });
            start = end;
        } else if let Some(section) = sections.last_mut() {
            section.text = &text[start..end];
        }
    }
    sections.retain(|section| holds_code(section.heading));
    sections
}

/// A line of code can be in brackets too, as an index or an attribute.
fn heading(line: &str) -> Option<&str> {
    let (heading, _) = line.trim().strip_prefix('[')?.split_once(']')?;
    let is_data =
        ["require", "test", "vertex data", "vertex shader passthrough"].contains(&heading);
    (is_data || holds_code(heading)).then_some(heading)
}

fn holds_code(heading: &str) -> bool {
    [" shader", " program", " shader spirv"].iter().any(|ending| heading.ends_with(ending))
}

/// The `#version` of the shaders that state none: the one in the line `GLSL [ES] >= 1.30`.
pub(super) fn required_version(text: &str) -> Option<u32> {
    let lines = text.lines().map(str::trim).skip_while(|&line| line != "[require]").skip(1);
    let mut requirements = lines.take_while(|line| heading(line).is_none());
    let (_, version) = requirements.find_map(|line| line.strip_prefix("GLSL")?.split_once(">="))?;
    version.trim().replace('.', "").parse().ok()
}
