//! The program's side of the protocol with which `rabench` runs an allocator in another process.

use std::io::{self, BufRead, Write};
use std::process::ExitCode;

use serde::{Deserialize, Serialize};

use crate::{Allocation, Allocator, Error, Features, Obstacle, Problem};

const PROTOCOL: u32 = 2;

#[derive(Serialize, Deserialize)]
#[serde(expecting = "an object with the key `protocol`")]
struct Hello {
    protocol: u32,
    #[serde(skip_deserializing)]
    features: Features,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with an `id` and a `problem`")]
struct Request {
    id: u64,
    problem: Problem,
}

#[derive(Serialize)]
struct Reply {
    id: u64,
    #[serde(flatten)]
    answer: Answer,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Answer {
    Allocation(Allocation),
    DoesNotFit(Obstacle),
    Unsupported(String),
    Failed(String),
}

/// The whole `main` of a program that `rabench --allocator exec:PROGRAM` can run.
///
/// It answers the problems on standard input until that ends. Standard output is for the answers,
/// so `allocator` must not print there. A line that is no request ends it with a failure, and the
/// cause on standard error.
pub fn serve(allocator: impl Allocator) -> ExitCode {
    match converse(allocator, io::stdin().lock(), io::stdout()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}\nThis program is for `rabench --allocator exec:PROGRAM`.");
            ExitCode::FAILURE
        }
    }
}

fn converse(
    mut allocator: impl Allocator,
    input: impl BufRead,
    mut output: impl Write,
) -> io::Result<()> {
    let mut lines = input.lines();
    let Some(greeting) = lines.next() else { return Ok(()) };
    // rabench greets in the first version, and leaves the choice to the answer.
    serde_json::from_str::<Hello>(&greeting?)?;
    send(&mut output, &Hello { protocol: PROTOCOL, features: allocator.features() })?;
    for line in lines {
        let Request { id, problem } = serde_json::from_str(&line?)?;
        let answer = match allocator.allocate(&problem) {
            Ok(allocation) => Answer::Allocation(allocation),
            Err(Error::DoesNotFit(obstacle)) => Answer::DoesNotFit(obstacle),
            Err(Error::Unsupported(part)) => Answer::Unsupported(part),
            Err(Error::Failed(cause)) => Answer::Failed(cause),
        };
        send(&mut output, &Reply { id, answer })?;
    }
    Ok(())
}

fn send(output: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    output.write_all(&line)?;
    output.flush()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;
    use crate::testing::{builder, finish};

    /// Refuses each problem with the last error that it has left.
    struct Refusing(Vec<Error>);

    impl Allocator for Refusing {
        fn allocate(&mut self, _: &Problem) -> Result<Allocation, Error> {
            Err(self.0.pop().unwrap())
        }

        fn features(&self) -> Features {
            Features::INPUTS
        }
    }

    #[test]
    fn each_refusal_has_its_answer() {
        let request = |id| json!({"id": id, "problem": finish(builder(1))});
        let input =
            format!("{{\"protocol\": 1}}\n{}\n{}\n{}\n", request(4), request(5), request(6));
        let errors = vec![
            Error::Failed("no luck".into()),
            Error::Unsupported("phis".into()),
            Error::DoesNotFit(Obstacle::default()),
        ];
        let mut output = Vec::new();
        converse(Refusing(errors), input.as_bytes(), &mut output).unwrap();
        let said: Vec<Json> = output.lines().map(|line| line.unwrap().parse().unwrap()).collect();
        let expected = [
            json!({"protocol": 2, "features": ["inputs"]}),
            json!({"id": 4, "does_not_fit": {"value": null, "at": null}}),
            json!({"id": 5, "unsupported": "phis"}),
            json!({"id": 6, "failed": "no luck"}),
        ];
        assert_eq!(said, expected);
    }

    #[test]
    fn a_line_that_is_no_request_is_named() {
        for (input, cause) in [
            ("1", "expected an object with the key `protocol`"),
            ("{\"protocol\": 1}\n{\"id\": 1}", "missing field `problem`"),
        ] {
            let error = converse(Refusing(Vec::new()), input.as_bytes(), io::sink()).unwrap_err();
            assert!(error.to_string().contains(cause), "{error}");
        }
    }
}
