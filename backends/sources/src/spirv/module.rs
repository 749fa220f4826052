//! What a module declares, by id.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use rabench_mali_ir::ir::{self, Stage};
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass, Word};

use super::function::Function;
use super::limits;
use super::operands::Operands;
use super::types::{Type, TypeKind};
use crate::builder::{Scalar, Scalars};
use crate::{Error, Result, ensure};

#[derive(Default)]
pub(super) struct Module {
    /// The global variables, in the order of declaration.
    pub variables: Vec<Variable>,
    declared: Vec<Declared>,
    /// The type of each id that has one, or zero.
    types: Vec<Word>,
    /// The decoration and its operands, by id and member.
    decorations: BTreeMap<(Word, Option<u32>), Vec<Vec<Operand>>>,
    names: BTreeMap<Word, String>,
    member_names: BTreeMap<(Word, u32), String>,
    constant_scalars: usize,
    /// Whether the user gave a value to a constant that it does not declare.
    pub lacks_constant: bool,
    /// See [`Module::writes`].
    pub(super) writes: OnceCell<BTreeMap<Word, u32>>,
}

#[derive(Default)]
pub(super) enum Declared {
    #[default]
    Nothing,
    Type(Box<Type>),
    Constant(Box<[Scalar]>),
    /// An index into the global variables.
    Variable(usize),
    Function(Box<Function>),
    /// A set of extended instructions, by name.
    Import(Box<str>),
    /// Something that is not modelled, or is made of such. It skips only a shader that uses it.
    Unsupported(Box<Error>),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Variable {
    pub id: Word,
    pub class: StorageClass,
    /// The type of what it holds.
    pub ty: Word,
    pub initializer: Option<Word>,
}

pub(super) struct EntryPoint {
    pub name: String,
    pub model: ExecutionModel,
    pub function: Word,
    /// The inputs and outputs that it uses and, from SPIR-V 1.4 on, its other global variables.
    pub interface: Vec<Word>,
    /// Each execution mode, with its operands.
    pub modes: Vec<(ExecutionMode, Vec<Operand>)>,
}

impl EntryPoint {
    pub fn read(declaration: &Instruction, modes: &[Instruction]) -> Result<Self> {
        let [Operand::ExecutionModel(model), _, Operand::LiteralString(name), interface @ ..] =
            &declaration.operands[..]
        else {
            return Err(Error::failed("an entry point has a stage and a name"));
        };
        let function = declaration.id(1)?;
        let modes = modes.iter().filter_map(|mode| match &mode.operands[..] {
            [Operand::IdRef(id), Operand::ExecutionMode(mode), rest @ ..] if *id == function => {
                Some((*mode, rest.to_vec()))
            }
            _ => None,
        });
        let interface = interface.iter().filter_map(Operand::id_ref_any).collect();
        Ok(Self { name: name.clone(), model: *model, function, interface, modes: modes.collect() })
    }

    pub fn stage(&self) -> Result<Stage> {
        use ExecutionModel::*;
        Err(Error::skipped(match self.model {
            Vertex => return Ok(Stage::Vertex),
            Fragment => return Ok(Stage::Fragment),
            GLCompute => return Ok(Stage::Compute),
            Geometry => "geometry shaders",
            TessellationControl | TessellationEvaluation => "tessellation shaders",
            TaskNV | MeshNV | TaskEXT | MeshEXT => "mesh shaders",
            Kernel => "OpenCL kernels",
            _ => "ray tracing",
        }))
    }

    /// The operands of `mode`, if it has that mode.
    pub fn mode(&self, mode: ExecutionMode) -> Option<&[Operand]> {
        self.modes.iter().find(|(other, _)| *other == mode).map(|(_, operands)| &operands[..])
    }
}

impl Variable {
    /// The variable that an `OpVariable` declares.
    pub fn read(module: &Module, declaration: &Instruction) -> Result<Self> {
        let (class, ty) = module.pointer_type(declaration.ty()?)?;
        Ok(Self { id: declaration.result()?, class, ty, initializer: declaration.id(1).ok() })
    }
}

impl Module {
    /// `constants` has the values that the user gives to specialisation constants.
    pub fn read(raw: dr::Module, constants: &[(String, String)]) -> Result<Self> {
        let mut module = Self::default();
        module.number(&raw)?;
        for instruction in raw.debug_names.iter().chain(&raw.annotations) {
            module.annotate(instruction)?;
        }
        for declaration in raw.ext_inst_imports.iter().chain(&raw.types_global_values) {
            let is_forward = declaration.class.opcode == Op::TypeForwardPointer;
            let id = if is_forward { declaration.id(0)? } else { declaration.result()? };
            let declared = match constants.iter().rfind(|(name, _)| module.is_called(id, name)) {
                Some((name, text)) => Declared::Constant(
                    module.parse_constant(declaration.ty()?, name, text)?.into_boxed_slice(),
                ),
                None => match module.declare(declaration) {
                    Err(skip @ Error::Skipped(_)) => Declared::Unsupported(skip.into()),
                    declared => declared.map_err(|error| error.at(declaration.describe()))?,
                },
            };
            let place = module.declared.get_mut(id as usize);
            *place.ok_or_else(|| Error::failed(format!("%{id} is never defined")))? = declared;
        }
        let ids = || raw.types_global_values.iter().filter_map(|declaration| declaration.result_id);
        module.lacks_constant =
            !constants.iter().all(|(name, _)| ids().any(|id| module.is_called(id, name)));
        for function in raw.functions {
            let function = Function::read(function)?;
            let id = function.id as usize;
            module.declared[id] = Declared::Function(Box::new(function));
        }
        Ok(module)
    }

    /// Checks that each id is defined once and within the bound, and records its type.
    fn number(&mut self, raw: &dr::Module) -> Result<()> {
        let bound = raw.header.as_ref().map_or(0, |header| header.bound as usize);
        let limit = limits::ID_BOUND;
        ensure!(bound <= limit, "the bound on ids is {bound}, and the limit is {limit}");
        let mut is_defined = vec![false; bound];
        for instruction in raw.all_inst_iter() {
            let Some(id) = instruction.result_id.map(|id| id as usize) else { continue };
            ensure!((1..bound).contains(&id), "id %{id} is outside the module's bound of {bound}");
            ensure!(!std::mem::replace(&mut is_defined[id], true), "id %{id} is defined twice");
            self.types.resize(self.types.len().max(id + 1), 0);
            self.types[id] = instruction.result_type.unwrap_or(0);
        }
        self.declared.resize_with(self.types.len(), Declared::default);
        Ok(())
    }

    fn annotate(&mut self, instruction: &Instruction) -> Result<()> {
        let (member, start) = match (instruction.class.opcode, &instruction.operands[..]) {
            (Op::Name, [Operand::IdRef(id), Operand::LiteralString(name)]) => {
                self.names.insert(*id, name.clone());
                return Ok(());
            }
            (
                Op::MemberName,
                [Operand::IdRef(id), Operand::LiteralBit32(member), Operand::LiteralString(name)],
            ) => {
                self.member_names.insert((*id, *member), name.clone());
                return Ok(());
            }
            (Op::Decorate, _) => (None, 1),
            (Op::MemberDecorate, _) => (Some(instruction.literal(1)?), 2),
            (Op::DecorationGroup, _) => return Err(Error::skipped("decoration groups")),
            _ => return Ok(()),
        };
        let decorations = self.decorations.entry((instruction.id(0)?, member)).or_default();
        decorations.push(instruction.operands[start..].to_vec());
        Ok(())
    }

    fn declare(&mut self, declaration: &Instruction) -> Result<Declared> {
        Ok(match (declaration.class.opcode, &declaration.operands[..]) {
            (Op::ExtInstImport, [Operand::LiteralString(name)]) => {
                Declared::Import(name.as_str().into())
            }
            (Op::Variable, _) => {
                self.variables.push(Variable::read(self, declaration)?);
                Declared::Variable(self.variables.len() - 1)
            }
            (opcode, _) if opcode.is_type() || opcode == Op::TypeForwardPointer => {
                Declared::Type(Box::new(self.read_type(declaration)?))
            }
            _ => {
                let scalars: Scalars = self.read_constant(declaration)?;
                self.constant_scalars += scalars.len();
                let limit = limits::CONSTANT_SCALARS;
                ensure!(self.constant_scalars <= limit, "constants have more than {limit} scalars");
                Declared::Constant(scalars.into_boxed_slice())
            }
        })
    }

    /// A number above every id that is defined.
    pub fn bound(&self) -> usize {
        self.declared.len()
    }

    pub fn declared(&self, id: Word) -> &Declared {
        self.declared.get(id as usize).unwrap_or(&Declared::Nothing)
    }

    /// Why `id` is of no use where it stands.
    pub fn mismatch(&self, id: Word, cause: &str) -> Error {
        match self.declared(id) {
            Declared::Unsupported(skip) => Error::clone(skip),
            _ => Error::failed(format!("%{id} {cause}")),
        }
    }

    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        self.declared.iter().filter_map(|declared| match declared {
            Declared::Function(function) => Some(&**function),
            _ => None,
        })
    }

    /// The type that `id` is.
    pub fn ty(&self, id: Word) -> Result<&Type> {
        match self.declared(id) {
            Declared::Type(ty) => Ok(ty),
            _ => Err(self.mismatch(id, "is not a type")),
        }
    }

    /// What kind of type `id` is.
    pub fn kind(&self, id: Word) -> Result<&TypeKind> {
        Ok(&self.ty(id)?.kind)
    }

    /// The type that `id` has.
    pub fn type_of(&self, id: Word) -> Result<Word> {
        let ty = self.types.get(id as usize).copied().filter(|&ty| ty != 0);
        ty.ok_or_else(|| Error::failed(format!("%{id} is not a value")))
    }

    pub fn constant(&self, id: Word) -> Result<&[Scalar]> {
        match self.declared(id) {
            Declared::Constant(scalars) => Ok(scalars),
            _ => Err(self.mismatch(id, "is not a constant")),
        }
    }

    /// The bits of a scalar constant.
    pub fn constant_word(&self, id: Word) -> Result<u32> {
        match self.constant(id)? {
            [Scalar { operand: ir::Operand::Constant(bits), .. }] => Ok(*bits),
            _ => Err(Error::failed(format!("%{id} is not a scalar"))),
        }
    }

    /// The global variable `id`.
    pub fn variable(&self, id: Word) -> Result<&Variable> {
        match *self.declared(id) {
            Declared::Variable(index) => Ok(&self.variables[index]),
            _ => Err(Error::failed(format!("%{id} is not a global variable"))),
        }
    }

    pub fn function(&self, id: Word) -> Result<&Function> {
        match self.declared(id) {
            Declared::Function(function) => Ok(function),
            _ => Err(Error::failed(format!("%{id} is not a function"))),
        }
    }

    /// What the source called `id`.
    pub fn name(&self, id: Word) -> Option<&str> {
        self.names.get(&id).map(String::as_str)
    }

    pub fn member_name(&self, ty: Word, member: u32) -> &str {
        self.member_names.get(&(ty, member)).map_or("", String::as_str)
    }

    /// The operands of a decoration on `id`, or on a member of the struct type `id`.
    pub fn decoration(
        &self,
        id: Word,
        member: Option<u32>,
        kind: Decoration,
    ) -> Option<&[Operand]> {
        let mut decorations = self.decorations.get(&(id, member))?.iter();
        decorations.find_map(|operands| operands.strip_prefix(&[Operand::Decoration(kind)]))
    }

    /// The number in a [decoration](Self::decoration) such as `Location` or `Offset`.
    pub fn decoration_word(&self, id: Word, member: Option<u32>, kind: Decoration) -> Option<u32> {
        match self.decoration(id, member, kind)? {
            [Operand::LiteralBit32(word)] => Some(*word),
            _ => None,
        }
    }

    pub fn built_in(&self, id: Word, member: Option<u32>) -> Option<BuiltIn> {
        match self.decoration(id, member, Decoration::BuiltIn)? {
            [Operand::BuiltIn(built_in)] => Some(*built_in),
            _ => None,
        }
    }
}
