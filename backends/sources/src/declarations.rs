//! Bounds what a source declares, from its tokens alone. A few lines can declare a structure or a
//! constant of astronomical size, and glslang and naga visit every part of it.

use std::collections::HashMap;

/// The parts of a structure or constant, with those of all that it is made of.
const MAX_PARTS: usize = 1 << 18;
/// How deeply structures and constants are made of others.
const MAX_DEPTH: usize = 64;
const MAX_FUNCTIONS: usize = 4096;

/// Gives the position of the token that passes a limit, and the cause.
pub(super) fn check(tokens: &[&str]) -> Result<(), (usize, String)> {
    check_counts(tokens)?;
    let declarations: Vec<_> = (0..tokens.len()).filter_map(|at| declaration(tokens, at)).collect();
    let bodies = declarations.iter().map(|&(_, name, body)| (name, body)).collect();
    let mut sizes = Sizes { bodies, known: HashMap::new() };
    for (at, name, _) in declarations {
        let size = sizes.of(name);
        if size.parts > MAX_PARTS {
            return Err((at, format!("`{name}` has more than the limit of {MAX_PARTS} parts")));
        }
        if size.depth > MAX_DEPTH {
            return Err((at, format!("`{name}` nests deeper than the limit of {MAX_DEPTH}")));
        }
    }
    Ok(())
}

/// The limit on functions, which matters in GLSL's syntax only.
fn check_counts(tokens: &[&str]) -> Result<(), (usize, String)> {
    let (mut braces, mut functions) = (0, 0);
    for at in 0..tokens.len() {
        functions += usize::from(braces == 0 && matches!(tokens[..=at], [.., ")", "{"]));
        braces += i32::from(tokens[at] == "{") - i32::from(tokens[at] == "}");
        if functions > MAX_FUNCTIONS {
            return Err((
                at,
                format!("there are more than the limit of {MAX_FUNCTIONS} functions"),
            ));
        }
    }
    Ok(())
}

/// The position, name and body of the structure or constant that starts at a token.
fn declaration<'a>(tokens: &'a [&'a str], at: usize) -> Option<(usize, &'a str, &'a [&'a str])> {
    let (keyword, rest) = (tokens[at], &tokens[at + 1..]);
    let (opener, closer) = match keyword {
        "struct" => ("{", "}"),
        "const" => ("=", ";"),
        _ => return None,
    };
    let rest = &rest[..rest.iter().position(|&token| token == closer || token == keyword)?];
    let (head, body) = rest.split_at(rest.iter().position(|&token| token == opener)?);
    // In WGSL the type follows a colon. In GLSL it comes first, and lengths may follow either.
    let head = head.split(|&token| token == ":").next()?;
    let outside =
        head.split(|&token| token == "]").flat_map(|part| part.split(|&token| token == "[").next());
    Some((at, outside.flatten().next_back()?, body))
}

#[derive(Clone, Copy, Default)]
struct Size {
    /// None for a scalar, however it is computed.
    parts: usize,
    depth: usize,
}

struct Sizes<'a> {
    bodies: HashMap<&'a str, &'a [&'a str]>,
    known: HashMap<&'a str, Size>,
}

impl<'a> Sizes<'a> {
    /// WGSL declares in any order, hence the recursion. A cycle is the compiler's to refuse.
    fn of(&mut self, name: &'a str) -> Size {
        let Some(body) = self.bodies.remove(name) else {
            return self.known.get(name).copied().unwrap_or_default();
        };
        let (mut size, mut last_type) = (Size::default(), Size::default());
        let is_aggregate = body.iter().any(|token| matches!(*token, "{" | "array"))
            || body.windows(2).any(|pair| pair == ["]", "("]);
        let is_structure = body[0] == "{";
        for (at, &token) in body.iter().enumerate().skip(1) {
            let part = match (body[at - 1], body.get(at + 1).copied()) {
                (".", _) | (_, Some(":")) => Size::default(),
                ("{" | ";", _) if is_structure => {
                    last_type = self.of(token);
                    last_type
                }
                // The later names of `Light a, b;`.
                (",", Some("," | ";" | "[")) if is_structure => last_type,
                _ => self.of(token),
            };
            let own = usize::from(is_aggregate && (at == 1 || matches!(token, "," | ";")));
            size.parts = size.parts.saturating_add(part.parts).saturating_add(own);
            size.depth = size.depth.max(part.depth + usize::from(is_aggregate));
        }
        self.known.insert(name, size);
        size
    }
}
