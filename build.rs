//! The bundled shaders are embedded in the library, so a change to them rebuilds it.

fn main() {
    println!("cargo::rerun-if-changed=corpus");
}
