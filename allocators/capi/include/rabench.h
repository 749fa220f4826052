/*
 * librabench: register allocators for GPU shader compilers, and a checker.
 * SPDX-License-Identifier: MIT
 *
 * docs/contract.md defines the terms, and docs/c-library.md has an example.
 *
 * - A function that returns a rabench_error returns NULL if it succeeds. Otherwise the caller frees
 *   the error, and the pointer that the function would have set is NULL.
 * - A NULL argument is a misuse, unless it is an array of no items, is to be freed, or is said to be
 *   optional. Any other pointer must be valid, and an array as long as its count.
 * - The library keeps no pointer to the caller's memory. Text is UTF-8.
 * - There is no global state. A builder or an allocator serves one thread at a time.
 * - A struct whose name ends in _info can gain fields at its end. The others never change.
 * - If memory runs out, the process aborts.
 */

#ifndef RABENCH_H
#define RABENCH_H

/* Made from the library's source by tests/header.rs. Do not edit. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Changes when programs must be rebuilt. It is the number in the shared library's name.
#define RABENCH_VERSION_MAJOR 1

// Counts additions.
#define RABENCH_VERSION_MINOR 0

// Stands for no value, block or instruction.
#define RABENCH_NONE 4294967295

// The operand starts at register `fixed`.
#define RABENCH_FIXED 1

// The result starts where its instruction's source number `tied` does.
#define RABENCH_TIED 2

// An allocator with its options, its buffers and its latest answer.
typedef struct rabench_allocator rabench_allocator;

// A problem in the making.
//
// Add its parts in program order. A block is rabench_add_block, its phis, its instructions and
// identities, and then rabench_add_jump or rabench_add_branch. Blocks, instructions and values are
// each numbered from 0 as they are added, and the functions return those numbers.
//
// A builder remembers its first error, and from then on does nothing and returns RABENCH_NONE. So
// only rabench_builder_finish needs checking.
typedef struct rabench_builder rabench_builder;

// A status and a message.
typedef struct rabench_error rabench_error;

// A valid problem. It never changes, so any number of threads can use it at once.
typedef struct rabench_problem rabench_problem;

// What an instruction does, as far as its time goes.
typedef uint32_t rabench_kind;

// How fast a core runs one kind of instruction.
typedef struct rabench_speed {
  rabench_kind kind;
  // How many threads its unit serves in a cycle, or 0 to leave that as it is. Control shares the
  // unit of arithmetic, and local and uniform accesses that of memory.
  uint16_t rate;
  // The cycles until its results can be read.
  uint16_t latency;
} rabench_speed;

// What an edit does. An allocator makes only the kinds that the problem allows.
typedef uint32_t rabench_edit_kind;

// Code to insert. A slot is one word of the thread's spill memory.
typedef struct rabench_edit {
  rabench_edit_kind kind;
  // The instruction that it precedes.
  uint32_t before;
  uint32_t from;
  uint32_t to;
  uint32_t count;
  const uint8_t *sources;
} rabench_edit;

// The answer to a problem.
typedef struct rabench_allocation {
  // Which of the problem's tiers it keeps to.
  uint32_t tier;
  // The first register of each operand, through all instructions, sources before results.
  const uint8_t *registers;
  size_t register_count;
  // In the order in which they run.
  const struct rabench_edit *edits;
  size_t edit_count;
} rabench_allocation;

// A set of registers. Register n is bit n % 64 of `bits[n / 64]`.
typedef struct rabench_registers {
  uint64_t bits[4];
} rabench_registers;

// A level of occupancy.
typedef struct rabench_tier {
  // The registers that it leaves to a thread.
  struct rabench_registers allowed;
  // How many threads it keeps in flight. This is advice: 0 in every tier gives none.
  uint32_t threads;
  bool may_spill;
} rabench_tier;

// What the program calls an identity.
typedef uint32_t rabench_identity;

// Word number `index` of `value`. It is undefined if `value` is RABENCH_NONE.
typedef struct rabench_component {
  uint32_t value;
  uint32_t index;
} rabench_component;

// A source or result. With all else zero, `value` is a source without constraints.
typedef struct rabench_operand {
  uint32_t value;
  // How many words the value has. A source can leave it 0.
  uint8_t width;
  // Its first register is a multiple of this: 1, 2, 4, 8 or 16. 0 means 1.
  uint8_t align;
  // RABENCH_FIXED, RABENCH_TIED, both or neither.
  uint8_t flags;
  uint8_t fixed;
  uint8_t tied;
} rabench_operand;

// The kind of an error. A later version can add kinds.
typedef uint32_t rabench_status;

// An allocator of your own. It fills in `allocation`, which starts as zeros, and returns NULL. The
// arrays stay yours, and must last until the next call. Or it returns a rabench_error_new, which the
// library frees. No instruction of its problems is repeatable.
typedef struct rabench_error *(*rabench_allocate_fn)(void *context,
                                                     const struct rabench_problem *problem,
                                                     struct rabench_allocation *allocation);

// A block. Its last instruction is its jump or branch.
typedef struct rabench_block_info {
  uint32_t loop_depth;
  uint32_t first_inst;
  uint32_t inst_count;
  const uint32_t *successors;
  size_t successor_count;
  // The values that are its phis.
  const uint32_t *phis;
  size_t phi_count;
  // The values that it gives to its successor's phis.
  const uint32_t *phi_sources;
  size_t phi_source_count;
} rabench_block_info;

// An instruction.
typedef struct rabench_inst_info {
  // Its sources, and then its results.
  const struct rabench_operand *operands;
  // Where those are in an allocation's `registers`.
  uint32_t first_operand;
  uint32_t source_count;
  uint32_t result_count;
  struct rabench_registers clobbers;
} rabench_inst_info;

// A value, seen through all identities.
typedef struct rabench_value_info {
  // An undefined word is RABENCH_NONE.
  const uint32_t *words;
  uint32_t width;
} rabench_value_info;

// Where a word comes from.
typedef uint32_t rabench_origin;

// One register's worth of data, defined once.
typedef struct rabench_word_info {
  rabench_origin origin;
  uint32_t index;
} rabench_word_info;

// Ordinary arithmetic.
#define RABENCH_KIND_ARITHMETIC 0

// A branch or a discard.
#define RABENCH_KIND_CONTROL 1

// A special function, such as a reciprocal.
#define RABENCH_KIND_SPECIAL 2

// The interpolation of a varying.
#define RABENCH_KIND_VARYING 3

// An access that stays on the core: to a workgroup's memory, the tile buffer or a barrier.
#define RABENCH_KIND_LOCAL 4

// A load from a uniform buffer.
#define RABENCH_KIND_UNIFORM 5

// A texture look-up.
#define RABENCH_KIND_TEXTURE 6

// Any other load, store or atomic, and a spill or fill.
#define RABENCH_KIND_MEMORY 7

// Copies register `from` to register `to`, which is another.
#define RABENCH_EDIT_MOVE 0

// Exchanges the registers `from` and `to`.
#define RABENCH_EDIT_SWAP 1

// Loads the constant that is value `from` into register `to`.
#define RABENCH_EDIT_CONSTANT 2

// Runs the repeatable instruction `from` again. Its `count` sources start at the registers in
// `sources`, and its result at register `to`. The first run can be left without a reader.
#define RABENCH_EDIT_RECOMPUTE 3

// Stores 1 to 4 words, `count`, from register `from` on in the slots from `to` on.
#define RABENCH_EDIT_SPILL 4

// Loads 1 to 4 words, `count`, from slot `from` on into the registers from `to` on.
#define RABENCH_EDIT_FILL 5

// A copy of a whole value.
#define RABENCH_IDENTITY_MOVE 0

// A vector of any words.
#define RABENCH_IDENTITY_COLLECT 1

// Consecutive words of one vector.
#define RABENCH_IDENTITY_SPLIT 2

// There is no error.
#define RABENCH_OK 0

// A call broke a rule of this header.
#define RABENCH_MISUSE 1

// The problem breaks a rule of the contract.
#define RABENCH_INVALID_PROBLEM 2

// There is no such allocator, option or value of an option.
#define RABENCH_INVALID_SPEC 3

// The allocator found no way to fit the problem into the registers.
#define RABENCH_DOES_NOT_FIT 4

// The problem uses a part of the contract that the allocator lacks.
#define RABENCH_UNSUPPORTED 5

// The checker refused the allocation.
#define RABENCH_WRONG_ALLOCATION 6

// Reading or writing failed.
#define RABENCH_IO 7

// Anything else, including a bug in the library.
#define RABENCH_FAILED 8

// It is in register `index` at the entry.
#define RABENCH_ORIGIN_PRELOAD 0

// It is the constant that is value `index`.
#define RABENCH_ORIGIN_CONSTANT 1

// It is a phi of block `index`.
#define RABENCH_ORIGIN_PHI 2

// Instruction `index` writes it.
#define RABENCH_ORIGIN_RESULT 3

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Whether this library serves a program that was built with this version of the header.
bool rabench_supports(uint32_t major, uint32_t minor);

// Gives the kind of the instruction that was added last. If any has a kind, the others are taken
// for RABENCH_KIND_CONTROL.
//
// An allocator may run a `repeatable` instruction again, by a RABENCH_EDIT_RECOMPUTE. It must have
// one result that depends on its sources alone, no clobbers, and no constraint but alignment.
void rabench_describe_inst(struct rabench_builder *builder, rabench_kind kind, bool repeatable);

// Describes the core, so that an allocator can estimate running time. It issues for `lanes` threads
// in a cycle. A kind without a speed has that rate, and a latency of 1. With `serial_accesses`, each
// access to memory waits for the one before.
void rabench_set_core(struct rabench_builder *builder,
                      uint16_t lanes,
                      bool serial_accesses,
                      const struct rabench_speed *speeds,
                      size_t speed_count);

// Limits spills and fills of several words to those that start at a multiple of `align` registers,
// and do not cross a multiple of `line` slots. Below 2, neither is a rule. rabench_allocate splits
// any other.
void rabench_set_spill_rules(struct rabench_builder *builder, uint8_t align, uint8_t line);

// Proves that on every path each source finds its value, and that every constraint is met. If not,
// the error names the operand, the cause and a path that shows it.
struct rabench_error *rabench_check(const struct rabench_problem *problem,
                                    const struct rabench_allocation *allocation);

// Makes the allocator that `spec` names, as on the command line: "lcra", or "NAME:OPTION=VALUE,...".
// The error for an unknown name or option lists those that exist.
struct rabench_error *rabench_allocator_new(const char *spec,
                                            struct rabench_allocator **allocator);

// Solves a problem. The allocation belongs to the allocator, and lasts until that is used again or
// freed. It depends on the problem and the spec alone, and has not been through rabench_check.
struct rabench_error *rabench_allocate(struct rabench_allocator *allocator,
                                       const struct rabench_problem *problem,
                                       const struct rabench_allocation **allocation);

// Frees an allocator, with its latest allocation.
void rabench_allocator_free(struct rabench_allocator *allocator);

// Starts a problem with these tiers, best first. It never returns NULL.
struct rabench_builder *rabench_builder_new(const struct rabench_tier *tiers, size_t tier_count);

// Starts the next block, which so many loops enclose.
uint32_t rabench_add_block(struct rabench_builder *builder, uint32_t loop_depth);

// A value that is in the registers from `first` on at the entry. It can be added at any time.
uint32_t rabench_add_preload(struct rabench_builder *builder, uint32_t first, uint32_t width);

// A one-word value that an edit can load anywhere. It can be added at any time. Add each constant
// once, so that a register that holds it can serve all its uses.
uint32_t rabench_add_constant(struct rabench_builder *builder);

// A value for which any content will do. It can be added at any time.
uint32_t rabench_add_undefined(struct rabench_builder *builder, uint32_t width);

// A one-word phi of the current block. Each predecessor's jump gives it a source.
uint32_t rabench_add_phi(struct rabench_builder *builder);

// A value that lists existing words. It is no instruction: the allocator adds the moves, if any.
uint32_t rabench_add_identity(struct rabench_builder *builder,
                              rabench_identity kind,
                              const struct rabench_component *components,
                              size_t width);

// An instruction that reads `sources`, then destroys `clobbers`, which can be NULL, and then writes
// `results`. Each result is a new value of its `width`, whose number is stored in its `value`.
uint32_t rabench_add_inst(struct rabench_builder *builder,
                          const struct rabench_operand *sources,
                          size_t source_count,
                          struct rabench_operand *results,
                          size_t result_count,
                          const struct rabench_registers *clobbers);

// Ends the block with one successor, and gives a value to each of that block's phis. The jump is
// an instruction, whether or not the program has one there.
uint32_t rabench_add_jump(struct rabench_builder *builder,
                          uint32_t target,
                          const uint32_t *phi_sources,
                          size_t phi_count);

// Ends the block with an instruction that reads `sources`, and has several successors or none.
uint32_t rabench_add_branch(struct rabench_builder *builder,
                            const struct rabench_operand *sources,
                            size_t source_count,
                            const uint32_t *successors,
                            size_t successor_count);

// Validates the problem. It frees the builder, whether or not it succeeds.
struct rabench_error *rabench_builder_finish(struct rabench_builder *builder,
                                             struct rabench_problem **problem);

// Frees a builder that is not to be finished.
void rabench_builder_free(struct rabench_builder *builder);

// An error for an allocator of your own to return. The message is copied. A status of RABENCH_OK
// or a NULL message makes it a RABENCH_MISUSE.
struct rabench_error *rabench_error_new(rabench_status status, const char *message);

// The kind of `error`, or RABENCH_OK for NULL.
rabench_status rabench_error_status(const struct rabench_error *error);

// Its cause, which can have several lines, or "" for NULL. The text lasts as long as `error`.
const char *rabench_error_message(const struct rabench_error *error);

// Frees an error.
void rabench_error_free(struct rabench_error *error);

// Writes the problem as JSON. The command line reads it if `path` ends in `.problem.json`.
struct rabench_error *rabench_problem_save(const struct rabench_problem *problem, const char *path);

// Frees a problem.
void rabench_problem_free(struct rabench_problem *problem);

// The `main` of a program for `rabench --allocator exec:PROGRAM`. It answers the problems on standard
// input until that ends, so `allocate` must not print to standard output. It returns the program's
// exit status: 0, or 1 after it has printed the cause to standard error.
int rabench_serve(rabench_allocate_fn allocate,
                  void *context);

// Tier number `index`, or NULL past the last. It lasts as long as the problem.
const struct rabench_tier *rabench_problem_tier(const struct rabench_problem *problem,
                                                uint32_t index);

// Likewise a block.
const struct rabench_block_info *rabench_problem_block(const struct rabench_problem *problem,
                                                       uint32_t index);

// Likewise an instruction.
const struct rabench_inst_info *rabench_problem_inst(const struct rabench_problem *problem,
                                                     uint32_t index);

// Likewise a value.
const struct rabench_value_info *rabench_problem_value(const struct rabench_problem *problem,
                                                       uint32_t index);

// Likewise a word.
const struct rabench_word_info *rabench_problem_word(const struct rabench_problem *problem,
                                                     uint32_t index);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* RABENCH_H */
