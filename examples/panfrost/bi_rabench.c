/*
 * Register allocation through librabench, for Mesa 22.3's Bifrost and Valhall compiler.
 * SPDX-License-Identifier: MIT
 *
 * Before: the shader is in SSA form, and scheduled for pressure. After: it is on registers, with no
 * phi, collect or split, and knows its register count and its thread-local size.
 *
 * Posing walks the shader and changes nothing, so Mesa's allocator can still take over if the
 * library declines. Applying walks what was posed, in the same order, which is also the order of the
 * allocation's registers and edits.
 *
 * The rules are those of rabench's `bifrost` and `valhall` targets. docs/in-a-driver.md has the
 * environment variables.
 */

#include <inttypes.h>
#include <time.h>

#include <rabench.h>

#include "bi_builder.h"
#include "compiler.h"
#include "util/hash_table.h"
#include "util/set.h"
#include "util/u_atomic.h"
#include "valhall/valhall.h"

enum {
   REG_COLOUR = 0,
   REG_SECOND_COLOUR = 4,
   REG_LINK = 48,
   REG_COVERAGE = 60,

   /* Valhall's thread-local accesses stay within a line, and have a signed 16-bit offset. */
   TLS_LINE_BYTES = 16,
   TLS_REACH_BYTES = 1 << 15,
};

/* All that a blend shader may use. */
#define LOW_REGISTERS UINT64_C(0x000000000000ffff)
/* Within these, twice the threads run. */
#define OUTER_REGISTERS UINT64_C(0xffff00000000ffff)

/* An instruction of the problem. */
struct posed_inst {
   bi_block *block;
   /* NULL for the end of a block that has no branch. */
   bi_instr *instr;
};

struct ssa_value {
   uint32_t posed;
   /* 0 until its definition is posed. */
   unsigned width;
};

struct state {
   bi_context *ctx;
   void *memory;
   rabench_builder *builder;

   /* By SSA index. */
   struct ssa_value *values;
   /* Of struct posed_inst, by the problem's numbers. */
   struct util_dynarray insts;
   /* From a preload, constant or uniform to one more than its value, and from that to a bi_index. */
   struct hash_table_u64 *value_of_input, *input_of_value;

   /* Whether some load of a varying relies on the interpolation state that another has left. */
   bool shares_interpolation;
};

/* The machine's rules */

static bool
is_valhall(const bi_context *ctx)
{
   return ctx->arch >= 9;
}

static bool
has_half_file_tier(const bi_context *ctx)
{
   return ctx->arch >= 7;
}

static bool
calls_blend_shader(const bi_context *ctx, const bi_instr *I)
{
   return I->op == BI_OPCODE_BLEND && !ctx->inputs->is_blend;
}

static bool
is_in_registers(bi_index index)
{
   return bi_is_ssa(index) || index.type == BI_INDEX_REGISTER;
}

/* Whether one field encodes the staging registers, for reading and for writing. */
static bool
updates_staging(const bi_instr *I)
{
   bool has_two_fields = I->op == BI_OPCODE_TEX_SINGLE || I->op == BI_OPCODE_TEX_FETCH ||
                         I->op == BI_OPCODE_TEX_GATHER;

   return bi_opcode_props[I->op].sr_read && bi_opcode_props[I->op].sr_write && !has_two_fields &&
          is_in_registers(I->src[0]);
}

/* Whether sources s and s + 1 are one 64-bit operand that needs an aligned pair of registers. A
 * whole uniform slot needs none. */
static bool
starts_pair(const bi_context *ctx, const bi_instr *I, unsigned s)
{
   if (!is_valhall(ctx) || s >= 4 || s + 1 >= I->nr_srcs || bi_is_null(I->src[s]) ||
       va_src_info(I->op, s).size != VA_SIZE_64)
      return false;

   bi_index low = I->src[s], high = I->src[s + 1];
   return !(low.type == BI_INDEX_FAU && bi_is_equiv(low, high) && !low.offset && high.offset);
}

static uint8_t
alignment(const bi_context *ctx, unsigned width)
{
   return is_valhall(ctx) && width > 1 ? 2 : 1;
}

static void
fix(rabench_operand *operand, uint8_t reg)
{
   operand->flags |= RABENCH_FIXED;
   operand->fixed = reg;
}

static void
constrain_source(const bi_context *ctx, const bi_instr *I, unsigned s, rabench_operand *source)
{
   if (calls_blend_shader(ctx, I) && (s == 0 || s == 4))
      fix(source, s == 0 ? REG_COLOUR : REG_SECOND_COLOUR);
   else if (I->op == BI_OPCODE_ATEST && s == 0)
      fix(source, REG_COVERAGE);
}

static void
constrain_result(const bi_context *ctx, const bi_instr *I, unsigned d, rabench_operand *result)
{
   if (I->op == BI_OPCODE_ATEST || I->op == BI_OPCODE_ZS_EMIT) {
      fix(result, REG_COVERAGE);
   } else if (calls_blend_shader(ctx, I)) {
      fix(result, REG_LINK);
   } else if (d == 0 && updates_staging(I)) {
      result->flags |= RABENCH_TIED;
      result->tied = 0;
   }
}

/* Advice */

static bool
has_segment(const bi_instr *I, enum bi_seg segment)
{
   enum bifrost_message_type message = bi_opcode_props[I->op].message;

   /* Other instructions keep other modifiers where `seg` is. */
   return (message == BIFROST_MESSAGE_LOAD || message == BIFROST_MESSAGE_STORE ||
           I->op == BI_OPCODE_AXCHG_I32 || I->op == BI_OPCODE_ACMPXCHG_I32) &&
          I->seg == segment;
}

static bool
loads_uniforms(const bi_instr *I)
{
   switch (I->op) {
   case BI_OPCODE_LD_BUFFER_I8:
   case BI_OPCODE_LD_BUFFER_I16:
   case BI_OPCODE_LD_BUFFER_I24:
   case BI_OPCODE_LD_BUFFER_I32:
   case BI_OPCODE_LD_BUFFER_I48:
   case BI_OPCODE_LD_BUFFER_I64:
   case BI_OPCODE_LD_BUFFER_I96:
   case BI_OPCODE_LD_BUFFER_I128:
      return true;
   default:
      return has_segment(I, BI_SEG_UBO);
   }
}

static rabench_kind
kind_of(const bi_instr *I)
{
   switch (bi_opcode_props[I->op].message) {
   case BIFROST_MESSAGE_NONE:
      if (bi_side_effects(I))
         return RABENCH_KIND_CONTROL;
      return bi_opcode_props[I->op].table ? RABENCH_KIND_SPECIAL : RABENCH_KIND_ARITHMETIC;
   case BIFROST_MESSAGE_VARYING:
      return RABENCH_KIND_VARYING;
   case BIFROST_MESSAGE_TEX:
   case BIFROST_MESSAGE_VARTEX:
      return RABENCH_KIND_TEXTURE;
   case BIFROST_MESSAGE_ATTRIBUTE:
   case BIFROST_MESSAGE_LOAD:
   case BIFROST_MESSAGE_STORE:
   case BIFROST_MESSAGE_ATOMIC:
      if (loads_uniforms(I))
         return RABENCH_KIND_UNIFORM;
      return has_segment(I, BI_SEG_WLS) ? RABENCH_KIND_LOCAL : RABENCH_KIND_MEMORY;
   default:
      return RABENCH_KIND_LOCAL;
   }
}

static bool
retrieves_interpolation(const bi_instr *I)
{
   switch (I->op) {
   case BI_OPCODE_LD_VAR:
   case BI_OPCODE_LD_VAR_IMM:
   case BI_OPCODE_LD_VAR_SPECIAL:
   case BI_OPCODE_LD_VAR_BUF_F16:
   case BI_OPCODE_LD_VAR_BUF_F32:
   case BI_OPCODE_LD_VAR_BUF_IMM_F16:
   case BI_OPCODE_LD_VAR_BUF_IMM_F32:
   case BI_OPCODE_VAR_TEX_F16:
   case BI_OPCODE_VAR_TEX_F32:
      return I->update == BI_UPDATE_RETRIEVE || I->update == BI_UPDATE_CONDITIONAL;
   default:
      return false;
   }
}

/* Whether it gives the same wherever it runs, and is cheap: arithmetic within one lane, or a load of
 * what nothing changes. */
static bool
is_repeatable(const struct state *st, const bi_instr *I, rabench_kind kind)
{
   if (I->nr_dests != 1 || !bi_is_ssa(I->dest[0]) || updates_staging(I))
      return false;

   switch (kind) {
   case RABENCH_KIND_ARITHMETIC:
      /* DTSEL_IMM selects a table for the message that follows it. */
      return I->op != BI_OPCODE_CLPER_I32 && I->op != BI_OPCODE_CLPER_OLD_I32 &&
             I->op != BI_OPCODE_WMASK && I->op != BI_OPCODE_DTSEL_IMM;
   case RABENCH_KIND_VARYING:
      return !st->shares_interpolation;
   case RABENCH_KIND_UNIFORM:
      return true;
   default:
      return I->op == BI_OPCODE_LD_ATTR_IMM || I->op == BI_OPCODE_LEA_ATTR_IMM ||
             I->op == BI_OPCODE_LEA_BUF_IMM;
   }
}

/* Starts a problem for the Mali-G72, G52 or G57, with rabench's figures for its core. */
static rabench_builder *
start_problem(const bi_context *ctx)
{
   bool valhall = is_valhall(ctx);
   uint32_t threads = valhall ? 512 : 384;
   rabench_tier tiers[] = {
      {.allowed = {{OUTER_REGISTERS}}, .threads = 2 * threads},
      {.allowed = {{UINT64_MAX}}, .threads = threads, .may_spill = true},
   };
   unsigned first = has_half_file_tier(ctx) ? 0 : 1, count = ARRAY_SIZE(tiers) - first;

   /* A blend shader borrows its caller's thread, and has no memory of its own. */
   if (ctx->inputs->is_blend) {
      tiers[first].allowed.bits[0] = LOW_REGISTERS;
      tiers[first].may_spill = false;
      count = 1;
   }

   const rabench_speed speeds[] = {
      {RABENCH_KIND_ARITHMETIC, .latency = 10},
      {RABENCH_KIND_SPECIAL, .rate = valhall ? 8 : 0, .latency = 20},
      {RABENCH_KIND_VARYING, .rate = 2, .latency = 20},
      {RABENCH_KIND_LOCAL, .latency = 50},
      {RABENCH_KIND_UNIFORM, .latency = 50},
      {RABENCH_KIND_TEXTURE, .rate = valhall ? 4 : ctx->arch == 6 ? 1 : 2, .latency = 200},
      {RABENCH_KIND_MEMORY, .rate = 4, .latency = 200},
   };
   uint16_t lanes = valhall ? 32 : ctx->arch == 6 ? 12 : 24;

   rabench_builder *builder = rabench_builder_new(&tiers[first], count);
   rabench_set_core(builder, lanes, true, speeds, ARRAY_SIZE(speeds));
   if (valhall)
      rabench_set_spill_rules(builder, 2, TLS_LINE_BYTES / 4);
   return builder;
}

/* By block: how many natural loops it is in. A block that only breaks out of a loop is not in it. */
static unsigned *
loop_depths(const struct state *st)
{
   unsigned count = st->ctx->num_blocks;
   unsigned *depths = rzalloc_array(st->memory, unsigned, count);
   bi_block **latest_header = rzalloc_array(st->memory, bi_block *, count);
   bi_block **pending = ralloc_array(st->memory, bi_block *, count);

   bi_foreach_block(st->ctx, header) {
      unsigned pending_count = 0;
      pending[pending_count++] = header;

      /* Loops are laid out whole, so nothing before a header is in its loop. */
      while (pending_count) {
         bi_block *block = pending[--pending_count];

         bi_foreach_predecessor(block, from) {
            unsigned index = (*from)->index;
            if (index < header->index || latest_header[index] == header)
               continue;

            latest_header[index] = header;
            depths[index]++;
            if (*from != header)
               pending[pending_count++] = *from;
         }
      }
   }
   return depths;
}

/* Posing */

/* The one value that stands for a preloaded register, a constant or a uniform. */
static uint32_t
pose_input(struct state *st, bi_index index)
{
   uint64_t key = (uint64_t)index.type << 40 | (uint64_t)index.offset << 32 | index.value;
   uintptr_t known = (uintptr_t)_mesa_hash_table_u64_search(st->value_of_input, key);
   if (known)
      return known - 1;

   uint32_t value = index.type == BI_INDEX_REGISTER
                       ? rabench_add_preload(st->builder, index.value, 1)
                       : rabench_add_constant(st->builder);
   bi_index *plain = ralloc(st->memory, bi_index);

   /* Modifiers on the source of a move mean nothing. */
   *plain = bi_strip_index(index);
   _mesa_hash_table_u64_insert(st->value_of_input, key, (void *)((uintptr_t)value + 1));
   _mesa_hash_table_u64_insert(st->input_of_value, value, plain);
   return value;
}

/* What a source reads. It has no words if it is undefined. */
static struct ssa_value
read_source(struct state *st, bi_index index)
{
   switch (index.type) {
   case BI_INDEX_NORMAL:
      return st->values[index.value];
   case BI_INDEX_NULL:
   case BI_INDEX_PASS:
      return (struct ssa_value){0};
   default:
      return (struct ssa_value){pose_input(st, index), 1};
   }
}

static rabench_component
word_of(struct ssa_value value, unsigned index)
{
   return (rabench_component){index < value.width ? value.posed : RABENCH_NONE, index};
}

/* The first `width` words of a source. */
static uint32_t
pose_prefix(struct state *st, bi_index index, unsigned width)
{
   struct ssa_value value = read_source(st, index);
   if (value.width == width)
      return value.posed;
   if (value.width == 0)
      return rabench_add_undefined(st->builder, width);

   rabench_component words[width];
   for (unsigned i = 0; i < width; ++i)
      words[i] = word_of(value, i);
   return rabench_add_identity(st->builder, RABENCH_IDENTITY_SPLIT, words, width);
}

static uint32_t
pose_collect(struct state *st, const bi_index *sources, unsigned width)
{
   rabench_component words[width];
   for (unsigned i = 0; i < width; ++i)
      words[i] = word_of(read_source(st, sources[i]), 0);
   return rabench_add_identity(st->builder, RABENCH_IDENTITY_COLLECT, words, width);
}

/* Makes each destination the next word of `source`. */
static void
pose_renaming(struct state *st, const bi_instr *I, bi_index source)
{
   struct ssa_value value = read_source(st, source);
   bool is_split = I->op == BI_OPCODE_SPLIT_I32 || value.width > 1;
   rabench_identity kind = is_split ? RABENCH_IDENTITY_SPLIT : RABENCH_IDENTITY_MOVE;

   bi_foreach_dest(I, d) {
      rabench_component word = word_of(value, d);
      uint32_t posed = rabench_add_identity(st->builder, kind, &word, 1);
      st->values[I->dest[d].value] = (struct ssa_value){posed, 1};
   }
}

/* Valhall has no move of a constant, and adds it to zero. */
static bool
loads_constant(const bi_instr *I)
{
   return I->op == BI_OPCODE_IADD_IMM_I32 && bi_is_value_equiv(I->src[0], va_zero_lut());
}

/* Whether it only gives new names to words, and so is no instruction of the problem. */
static bool
is_identity(const bi_instr *I)
{
   return I->op == BI_OPCODE_PHI || I->op == BI_OPCODE_MOV_I32 || I->op == BI_OPCODE_SPLIT_I32 ||
          I->op == BI_OPCODE_COLLECT_I32 || loads_constant(I);
}

static void
pose_identity(struct state *st, bi_block *block, const bi_instr *I)
{
   struct ssa_value *result = &st->values[I->dest[0].value];

   if (I->op == BI_OPCODE_PHI && bi_num_predecessors(block) > 1)
      *result = (struct ssa_value){rabench_add_phi(st->builder), 1};
   else if (I->op == BI_OPCODE_COLLECT_I32)
      *result = (struct ssa_value){pose_collect(st, I->src, I->nr_srcs), I->nr_srcs};
   else
      pose_renaming(st, I, loads_constant(I) ? bi_imm_u32(I->index) : I->src[0]);
}

/* Lists the sources that need registers, as bind_sources() expects them, and counts them. */
static unsigned
pose_sources(struct state *st, const bi_instr *I, rabench_operand *sources)
{
   unsigned count = 0;

   bi_foreach_src(I, s) {
      if (starts_pair(st->ctx, I, s)) {
         sources[count++] = (rabench_operand){pose_collect(st, &I->src[s], 2), .align = 2};
         ++s;
      } else if (is_in_registers(I->src[s])) {
         unsigned width = bi_count_read_registers(I, s);
         sources[count] = (rabench_operand){
            .value = pose_prefix(st, I->src[s], width),
            .align = alignment(st->ctx, width),
         };
         constrain_source(st->ctx, I, s, &sources[count++]);
      }
   }
   return count;
}

static void
pose_instr(struct state *st, const bi_instr *I)
{
   static const rabench_registers blend_clobbers = {{LOW_REGISTERS | BITFIELD64_BIT(REG_LINK)}};
   rabench_operand sources[I->nr_srcs + 1], results[BI_MAX_DESTS];
   unsigned source_count = pose_sources(st, I, sources);

   bi_foreach_dest(I, d) {
      unsigned width = bi_count_write_registers(I, d);
      results[d] = (rabench_operand){.width = width, .align = alignment(st->ctx, width)};
      constrain_result(st->ctx, I, d, &results[d]);
   }

   rabench_add_inst(st->builder, sources, source_count, results, I->nr_dests,
                    calls_blend_shader(st->ctx, I) ? &blend_clobbers : NULL);

   rabench_kind kind = kind_of(I);
   rabench_describe_inst(st->builder, kind, is_repeatable(st, I, kind));

   bi_foreach_dest(I, d) {
      assert(bi_is_ssa(I->dest[d]));
      st->values[I->dest[d].value] = (struct ssa_value){results[d].value, results[d].width};
   }
}

static void
pose_jump(struct state *st, bi_block *from, bi_block *to)
{
   struct util_dynarray sources;
   util_dynarray_init(&sources, st->memory);

   /* With one predecessor, a phi is a move. */
   if (bi_num_predecessors(to) > 1) {
      unsigned edge = bi_predecessor_index(to, from);

      bi_foreach_instr_in_block(to, phi) {
         if (phi->op != BI_OPCODE_PHI)
            break;
         util_dynarray_append(&sources, uint32_t, pose_prefix(st, phi->src[edge], 1));
      }
   }

   rabench_add_jump(st->builder, to->index, sources.data,
                    util_dynarray_num_elements(&sources, uint32_t));
}

static void
pose_terminator(struct state *st, bi_block *block, const bi_instr *branch)
{
   rabench_operand sources[BI_MAX_SRCS];
   unsigned source_count = branch ? pose_sources(st, branch, sources) : 0;
   unsigned successor_count = bi_num_successors(block);

   if (successor_count == 1 && source_count == 0) {
      pose_jump(st, block, block->successors[0]);
      return;
   }

   uint32_t successors[ARRAY_SIZE(block->successors)];
   for (unsigned i = 0; i < successor_count; ++i)
      successors[i] = block->successors[i]->index;
   rabench_add_branch(st->builder, sources, source_count, successors, successor_count);
}

/* A branch that ends the program has no target, so the opcode has to tell. */
static bi_instr *
final_branch(bi_block *block)
{
   if (list_is_empty(&block->instructions))
      return NULL;

   bi_instr *I = list_last_entry(&block->instructions, bi_instr, link);
   return bi_opcode_props[I->op].last && !bi_opcode_props[I->op].message ? I : NULL;
}

static rabench_error *
pose(struct state *st, rabench_problem **problem)
{
   bi_context *ctx = st->ctx;
   unsigned *depths = loop_depths(st);

   bi_foreach_instr_global(ctx, I)
      st->shares_interpolation |= retrieves_interpolation(I);

   st->builder = start_problem(ctx);

   bi_foreach_block(ctx, block) {
      bi_instr *branch = final_branch(block);
      rabench_add_block(st->builder, depths[block->index]);

      bi_foreach_instr_in_block(block, I) {
         if (is_identity(I)) {
            pose_identity(st, block, I);
         } else if (I != branch) {
            pose_instr(st, I);
            util_dynarray_append(&st->insts, struct posed_inst, ((struct posed_inst){block, I}));
         }
      }

      pose_terminator(st, block, branch);
      util_dynarray_append(&st->insts, struct posed_inst, ((struct posed_inst){block, branch}));
   }

   return rabench_builder_finish(st->builder, problem);
}

/* Applying */

/* Puts the sources on the next of `registers`, and returns those that follow. It can be done again
 * to an instruction that is already on registers. */
static const uint8_t *
bind_sources(const bi_context *ctx, bi_instr *I, const uint8_t *registers)
{
   bi_foreach_src(I, s) {
      if (starts_pair(ctx, I, s)) {
         bi_replace_src(I, s, bi_register(*registers));
         bi_replace_src(I, ++s, bi_register(*registers++ + 1));
      } else if (is_in_registers(I->src[s])) {
         bi_replace_src(I, s, bi_register(*registers++));
      }
   }
   return registers;
}

static const uint8_t *
bind_operands(const bi_context *ctx, bi_instr *I, const uint8_t *registers)
{
   registers = bind_sources(ctx, I, registers);

   bi_foreach_dest(I, d)
      I->dest[d] = bi_replace_index(I->dest[d], bi_register(*registers++));

   /* The second result of a dual texture look-up is named in its descriptor. */
   if (I->op == BI_OPCODE_TEXC_DUAL) {
      struct bifrost_dual_texture_operation place = {.secondary_register = I->dest[1].value};
      I->src[3].value |= bi_dual_tex_as_u32(place);
   }
   return registers;
}

static void
emit_swap(bi_builder *b, bi_index x, bi_index y)
{
   bi_index no_shift = bi_byte(is_valhall(b->shader) ? va_zero_lut() : bi_zero(), 0);

   bi_lshift_xor_i32_to(b, x, x, y, no_shift);
   bi_lshift_xor_i32_to(b, y, y, x, no_shift);
   bi_lshift_xor_i32_to(b, x, x, y, no_shift);
}

static void
emit_constant(bi_builder *b, bi_index to, bi_index constant)
{
   if (is_valhall(b->shader) && constant.type == BI_INDEX_CONSTANT)
      bi_iadd_imm_i32_to(b, to, va_zero_lut(), constant.value);
   else
      bi_mov_i32_to(b, to, constant);
}

static void
emit_recomputation(bi_builder *b, const bi_instr *original, const rabench_edit *edit)
{
   bi_instr *I = ralloc(b->shader, bi_instr);

   *I = *original;
   I->dest = ralloc_array(I, bi_index, 1 + I->nr_srcs);
   I->src = &I->dest[1];
   I->dest[0] = bi_replace_index(original->dest[0], bi_register(edit->to));
   memcpy(I->src, original->src, I->nr_srcs * sizeof(bi_index));

   bind_sources(b->shader, I, edit->sources);
   bi_builder_insert(&b->cursor, I);
}

/* Spill slots follow the shader's own thread-local data. */
static unsigned
slot_address(const bi_context *ctx, uint32_t slot)
{
   return ALIGN_POT(ctx->info.tls_size, is_valhall(ctx) ? TLS_LINE_BYTES : 4) + 4 * slot;
}

static void
emit_spill_or_fill(bi_builder *b, const rabench_edit *edit)
{
   bi_context *ctx = b->shader;
   bool is_spill = edit->kind == RABENCH_EDIT_SPILL;
   unsigned address = slot_address(ctx, is_spill ? edit->to : edit->from);

   /* Bifrost adds the thread's base by itself. Valhall reads it, and takes an offset. */
   bi_index low = is_valhall(ctx) ? bi_fau(BIR_FAU_TLS_PTR, false) : bi_imm_u32(address);
   bi_index high = is_valhall(ctx) ? bi_fau(BIR_FAU_TLS_PTR, true) : bi_zero();
   unsigned offset = is_valhall(ctx) ? address : 0;

   if (is_spill) {
      bi_store(b, 32 * edit->count, bi_register(edit->from), low, high, BI_SEG_TL, offset);
      ctx->spills++;
   } else {
      bi_load_to(b, 32 * edit->count, bi_register(edit->to), low, high, BI_SEG_TL, offset);
      ctx->fills++;
   }
}

/* Adds to `repeated` any instruction that the edit runs again. */
static void
emit_edit(const struct state *st, bi_builder *b, const rabench_edit *edit, struct set *repeated)
{
   switch (edit->kind) {
   case RABENCH_EDIT_MOVE:
      bi_mov_i32_to(b, bi_register(edit->to), bi_register(edit->from));
      break;
   case RABENCH_EDIT_SWAP:
      emit_swap(b, bi_register(edit->to), bi_register(edit->from));
      break;
   case RABENCH_EDIT_CONSTANT: {
      const bi_index *constant = _mesa_hash_table_u64_search(st->input_of_value, edit->from);
      emit_constant(b, bi_register(edit->to), *constant);
      break;
   }
   case RABENCH_EDIT_RECOMPUTE: {
      bi_instr *original = util_dynarray_element(&st->insts, struct posed_inst, edit->from)->instr;
      emit_recomputation(b, original, edit);
      _mesa_set_add(repeated, original);
      break;
   }
   case RABENCH_EDIT_SPILL:
   case RABENCH_EDIT_FILL:
      emit_spill_or_fill(b, edit);
      break;
   default:
      unreachable("The problem allows no other edit");
   }
}

/* An allocator that recomputes a result for every read has in effect moved its instruction. */
static void
drop_superseded(bi_context *ctx, struct set *repeated)
{
   bi_postra_liveness(ctx);

   bi_foreach_block(ctx, block) {
      uint64_t live = block->reg_live_out;

      bi_foreach_instr_in_block_safe_rev(block, I) {
         if (_mesa_set_search(repeated, I) &&
             !(live & BITFIELD64_RANGE(I->dest[0].value, bi_count_write_registers(I, 0))))
            bi_remove_instruction(I);
         else
            live = bi_postra_liveness_ins(live, I);
      }
   }
}

static void
apply(const struct state *st, const rabench_allocation *allocation)
{
   bi_context *ctx = st->ctx;
   struct set *repeated = _mesa_pointer_set_create(st->memory);
   const uint8_t *registers = allocation->registers;
   size_t next_edit = 0;
   uint32_t number = 0;

   bi_foreach_instr_global_safe(ctx, I) {
      if (is_identity(I))
         bi_remove_instruction(I);
   }

   util_dynarray_foreach(&st->insts, struct posed_inst, inst) {
      bi_cursor place = inst->instr ? bi_before_instr(inst->instr) : bi_after_block(inst->block);
      bi_builder b = bi_init_builder(ctx, place);

      while (next_edit < allocation->edit_count && allocation->edits[next_edit].before == number)
         emit_edit(st, &b, &allocation->edits[next_edit++], repeated);

      if (inst->instr)
         registers = bind_operands(ctx, inst->instr, registers);
      ++number;
   }

   assert(registers == allocation->registers + allocation->register_count);
   assert(next_edit == allocation->edit_count);

   if (repeated->entries)
      drop_superseded(ctx, repeated);
}

/* The thread-local bytes that the shader needs with the allocation's spills. */
static unsigned
tls_size(const bi_context *ctx, const rabench_allocation *allocation)
{
   unsigned size = ctx->info.tls_size;

   for (size_t i = 0; i < allocation->edit_count; ++i) {
      const rabench_edit *edit = &allocation->edits[i];
      if (edit->kind == RABENCH_EDIT_SPILL)
         size = MAX2(size, slot_address(ctx, edit->to + edit->count));
      else if (edit->kind == RABENCH_EDIT_FILL)
         size = MAX2(size, slot_address(ctx, edit->from + edit->count));
   }
   return size;
}

/* Reusing an allocator */

struct named_allocator {
   char *spec;
   rabench_allocator *allocator;
};

/* Making an allocator takes longer than solving a small shader, so one is kept for the next. A
 * thread that finds it taken makes its own. */
static struct named_allocator *spare_allocator;

static void
free_allocator(struct named_allocator *named)
{
   if (named)
      rabench_allocator_free(named->allocator);
   ralloc_free(named);
}

static void
put_back_allocator(struct named_allocator *named)
{
   free_allocator(p_atomic_xchg(&spare_allocator, named));
}

static void __attribute__((destructor))
free_spare_allocator(void)
{
   put_back_allocator(NULL);
}

static rabench_error *
take_allocator(const char *spec, struct named_allocator **named)
{
   *named = p_atomic_xchg(&spare_allocator, NULL);
   if (*named && (*named)->allocator && strcmp((*named)->spec, spec) == 0)
      return NULL;

   free_allocator(*named);
   *named = ralloc(NULL, struct named_allocator);
   (*named)->spec = ralloc_strdup(*named, spec);
   return rabench_allocator_new(spec, &(*named)->allocator);
}

/* The pass */

static rabench_error *
install(const struct state *st, const rabench_allocation *allocation)
{
   bi_context *ctx = st->ctx;
   unsigned size = tls_size(ctx, allocation);

   if (is_valhall(ctx) && size > MAX2(ctx->info.tls_size, TLS_REACH_BYTES))
      return rabench_error_new(RABENCH_UNSUPPORTED, "a spill slot is beyond the reach of an offset");

   apply(st, allocation);
   ctx->info.tls_size = size;
   ctx->info.work_reg_count = has_half_file_tier(ctx) && allocation->tier == 0 ? 32 : 64;
   return NULL;
}

/* If it fails, the shader is as it was. */
static rabench_error *
allocate_with_library(bi_context *ctx, const char *spec)
{
   if (!rabench_supports(RABENCH_VERSION_MAJOR, RABENCH_VERSION_MINOR))
      return rabench_error_new(RABENCH_UNSUPPORTED, "the library is of another version");

   struct state st = {.ctx = ctx, .memory = ralloc_context(NULL)};
   st.values = rzalloc_array(st.memory, struct ssa_value, ctx->ssa_alloc);
   st.value_of_input = _mesa_hash_table_u64_create(NULL);
   st.input_of_value = _mesa_hash_table_u64_create(NULL);
   util_dynarray_init(&st.insts, st.memory);

   struct named_allocator *named;
   rabench_problem *problem = NULL;
   const rabench_allocation *allocation = NULL;

   rabench_error *error = take_allocator(spec, &named);
   if (!error)
      error = pose(&st, &problem);
   if (!error)
      error = rabench_allocate(named->allocator, problem, &allocation);
#ifndef NDEBUG
   if (!error)
      error = rabench_check(problem, allocation);
#endif
   if (!error)
      error = install(&st, allocation);

   rabench_problem_free(problem);
   put_back_allocator(named);
   _mesa_hash_table_u64_destroy(st.value_of_input);
   _mesa_hash_table_u64_destroy(st.input_of_value);
   ralloc_free(st.memory);
   return error;
}

static void
allocate(bi_context *ctx, const char *spec)
{
   if (spec && *spec && strcmp(spec, "mesa") != 0) {
      rabench_error *error = allocate_with_library(ctx, spec);
      if (!error)
         return;

      fprintf(stderr, "rabench: falling back to Mesa's allocator: %s\n",
              rabench_error_message(error));
      rabench_error_free(error);
   }

   bi_register_allocate(ctx);
}

static int64_t
thread_time_ns(void)
{
   struct timespec now;
   clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
   return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* Stands where the compiler called its own allocator. */
void
bi_rabench_allocate(bi_context *ctx)
{
   bool is_shown = !ctx->nir->info.internal || (bifrost_debug & BIFROST_DBG_INTERNAL);

   /* From Mesa 26 on, a verbose dump has the allocator's input. rabench looks for it here. */
   if (is_shown && (bifrost_debug & BIFROST_DBG_SHADERS) && (bifrost_debug & BIFROST_DBG_VERBOSE)) {
      bi_print_shader(ctx, stdout);
      /* Or what follows on standard error could land within a line. */
      fflush(stdout);
   }

   bool is_timed = is_shown && getenv("RABENCH_TIME");
   int64_t start = is_timed ? thread_time_ns() : 0;

   allocate(ctx, getenv("RABENCH_ALLOCATOR"));

   if (is_timed)
      fprintf(stderr, "rabench: allocated in %" PRId64 " ns\n", thread_time_ns() - start);
}
