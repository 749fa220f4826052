/*
 * The simplest correct allocator, in C: every word lives in a spill slot of its own number.
 *
 * Each instruction loads its sources and stores its results, so it has all the registers to itself.
 *
 *     cc examples/c/spill_all.c -o spill_all $(pkg-config --cflags --libs rabench)
 *     rabench fuzz --allocator exec:./spill_all
 */

#include <stdlib.h>

#include <rabench.h>

enum {
   REGISTERS = 256,
   MOST_WORDS = 16,
   /* Of the search for one instruction's registers. */
   MOST_STEPS = 10000,
};

/* The answer's arrays, which are reused from problem to problem. */
struct buffers {
   uint8_t *registers;
   rabench_edit *edits;
   size_t edit_count, edit_capacity;
};

struct work {
   const rabench_problem *problem;
   const rabench_tier *tier;
   struct buffers *out;
   /* The instruction in hand, which new edits precede. */
   uint32_t at;
   unsigned steps;
};

static void *
resize(void *memory, size_t bytes)
{
   memory = realloc(memory, bytes ? bytes : 1);
   if (!memory)
      abort();
   return memory;
}

static const uint32_t *
words_of(const struct work *w, uint32_t value)
{
   return rabench_problem_value(w->problem, value)->words;
}

static bool
is_allowed(const struct work *w, unsigned reg)
{
   return reg < REGISTERS && (w->tier->allowed.bits[reg / 64] >> (reg % 64) & 1);
}

/* Placing one instruction's operands */

/* A result and the source that it is tied to start at one register, so they are placed together. */
static uint32_t
leader_of(const rabench_inst_info *inst, uint32_t n)
{
   return inst->operands[n].flags & RABENCH_TIED ? inst->operands[n].tied : n;
}

/* Whether two operands that start at these registers need different words in one register. */
static bool
collide(const struct work *w, const rabench_operand *a, int a_base, const rabench_operand *b,
        int b_base)
{
   const uint32_t *a_words = words_of(w, a->value), *b_words = words_of(w, b->value);

   for (int i = 0; i < a->width; ++i) {
      int j = a_base + i - b_base;
      if (j >= 0 && j < b->width && a_words[i] != RABENCH_NONE && b_words[j] != RABENCH_NONE &&
          a_words[i] != b_words[j])
         return true;
   }
   return false;
}

/* Whether the group of `leader` can start at `base`. `bases` has -1 for what is not placed. */
static bool
fits(const struct work *w, const rabench_inst_info *inst, const int *bases, uint32_t leader, int base)
{
   uint32_t count = inst->source_count + inst->result_count;
   bool is_fixed = false, is_in_tier = true;

   for (uint32_t n = 0; n < count; ++n) {
      const rabench_operand *operand = &inst->operands[n];
      if (leader_of(inst, n) != leader)
         continue;
      if (base % operand->align || (operand->flags & RABENCH_FIXED && operand->fixed != base))
         return false;

      is_fixed |= operand->flags & RABENCH_FIXED;
      for (int i = 0; i < operand->width; ++i)
         is_in_tier &= is_allowed(w, base + i);

      for (uint32_t other = 0; other < count; ++other) {
         bool is_same_side = (other < inst->source_count) == (n < inst->source_count);
         if (bases[other] >= 0 && is_same_side &&
             collide(w, operand, base, &inst->operands[other], bases[other]))
            return false;
      }
   }
   return is_fixed || is_in_tier;
}

/* The operand to place next: a fixed one, or else the widest. RABENCH_NONE if all are placed. */
static uint32_t
hardest(const rabench_inst_info *inst, const int *bases)
{
   uint32_t found = RABENCH_NONE;
   int most = 0;

   for (uint32_t n = 0; n < inst->source_count + inst->result_count; ++n) {
      const rabench_operand *operand = &inst->operands[n];
      int difficulty = operand->width + (operand->flags & RABENCH_FIXED ? 2 * MOST_WORDS : 0) +
                       (operand->flags & RABENCH_TIED ? MOST_WORDS : 0);
      if (bases[n] < 0 && difficulty > most) {
         found = n;
         most = difficulty;
      }
   }
   return found;
}

static void
place_group(const rabench_inst_info *inst, int *bases, uint32_t leader, int base)
{
   for (uint32_t n = 0; n < inst->source_count + inst->result_count; ++n) {
      if (leader_of(inst, n) == leader)
         bases[n] = base;
   }
}

static bool
search(struct work *w, const rabench_inst_info *inst, int *bases)
{
   uint32_t next = hardest(inst, bases);
   if (next == RABENCH_NONE)
      return true;

   uint32_t leader = leader_of(inst, next);
   for (int base = 0; base < REGISTERS && w->steps < MOST_STEPS; ++base) {
      if (fits(w, inst, bases, leader, base)) {
         ++w->steps;
         place_group(inst, bases, leader, base);
         if (search(w, inst, bases))
            return true;
         place_group(inst, bases, leader, -1);
      }
   }
   return false;
}

/* Edits */

static void
emit(struct work *w, rabench_edit_kind kind, uint32_t from, uint32_t to)
{
   struct buffers *out = w->out;

   if (out->edit_count == out->edit_capacity) {
      out->edit_capacity = 2 * out->edit_capacity + 64;
      out->edits = resize(out->edits, out->edit_capacity * sizeof *out->edits);
   }
   out->edits[out->edit_count++] =
      (rabench_edit){.kind = kind, .before = w->at, .from = from, .to = to, .count = 1};
}

static void
load(struct work *w, uint32_t word, uint32_t reg)
{
   if (word == RABENCH_NONE)
      return;

   const rabench_word_info *info = rabench_problem_word(w->problem, word);
   if (info->origin == RABENCH_ORIGIN_CONSTANT)
      emit(w, RABENCH_EDIT_CONSTANT, info->index, reg);
   else
      emit(w, RABENCH_EDIT_FILL, word, reg);
}

/* Phis are renamed all at once, so every source goes to a spare slot before any phi is written. */
static void
pass_phi_sources(struct work *w, const rabench_block_info *block, uint32_t first_spare)
{
   const uint32_t *phis = rabench_problem_block(w->problem, block->successors[0])->phis;
   uint32_t reg = 0;

   while (reg < REGISTERS && !is_allowed(w, reg))
      ++reg;

   for (uint32_t i = 0; i < block->phi_source_count; ++i) {
      load(w, words_of(w, block->phi_sources[i])[0], reg);
      emit(w, RABENCH_EDIT_SPILL, reg, first_spare + i);
   }
   for (uint32_t i = 0; i < block->phi_source_count; ++i) {
      emit(w, RABENCH_EDIT_FILL, first_spare + i, reg);
      emit(w, RABENCH_EDIT_SPILL, reg, words_of(w, phis[i])[0]);
   }
}

/* Allocates the instruction in hand and goes on to the next, if its operands fit. */
static bool
allocate_inst(struct work *w)
{
   const rabench_inst_info *inst = rabench_problem_inst(w->problem, w->at);
   uint32_t count = inst->source_count + inst->result_count;
   int bases[count + 1];

   for (uint32_t n = 0; n < count; ++n)
      bases[n] = -1;
   w->steps = 0;
   if (!search(w, inst, bases))
      return false;

   for (uint32_t n = 0; n < count; ++n)
      w->out->registers[inst->first_operand + n] = bases[n];
   for (uint32_t n = 0; n < inst->source_count; ++n) {
      for (int i = 0; i < inst->operands[n].width; ++i)
         load(w, words_of(w, inst->operands[n].value)[i], bases[n] + i);
   }
   ++w->at;
   for (uint32_t n = inst->source_count; n < count; ++n) {
      for (int i = 0; i < inst->operands[n].width; ++i)
         emit(w, RABENCH_EDIT_SPILL, bases[n] + i, words_of(w, inst->operands[n].value)[i]);
   }
   return true;
}

static rabench_error *
allocate(void *context, const rabench_problem *problem, rabench_allocation *allocation)
{
   struct work w = {.problem = problem, .out = context};
   const rabench_tier *tier;
   const rabench_inst_info *inst;
   const rabench_word_info *word;
   const rabench_block_info *block;

   for (uint32_t i = 0; (tier = rabench_problem_tier(problem, i)); ++i) {
      if (tier->may_spill) {
         w.tier = tier;
         allocation->tier = i;
      }
   }
   if (!w.tier)
      return rabench_error_new(RABENCH_UNSUPPORTED, "no tier may spill");

   for (uint32_t i = 0; (inst = rabench_problem_inst(problem, i)); ++i)
      allocation->register_count += inst->source_count + inst->result_count;
   w.out->registers = resize(w.out->registers, allocation->register_count);
   w.out->edit_count = 0;

   uint32_t word_count = 0;
   for (; (word = rabench_problem_word(problem, word_count)); ++word_count) {
      if (word->origin == RABENCH_ORIGIN_PRELOAD)
         emit(&w, RABENCH_EDIT_SPILL, word->index, word_count);
   }

   for (uint32_t b = 0; (block = rabench_problem_block(problem, b)); ++b) {
      for (uint32_t i = 0; i < block->inst_count; ++i) {
         if (i + 1 == block->inst_count && block->phi_source_count)
            pass_phi_sources(&w, block, word_count);
         if (!allocate_inst(&w))
            return rabench_error_new(RABENCH_DOES_NOT_FIT, "an instruction's operands do not fit");
      }
   }

   allocation->registers = w.out->registers;
   allocation->edits = w.out->edits;
   allocation->edit_count = w.out->edit_count;
   return NULL;
}

int
main(void)
{
   struct buffers buffers = {0};
   int status = rabench_serve(allocate, &buffers);

   free(buffers.registers);
   free(buffers.edits);
   return status;
}
