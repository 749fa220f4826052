/* The library as a C program uses it. `run` builds this, and gives it a file to save a problem in. */

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rabench.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

#define EXPECT(holds) ((holds) ? (void)0 : fail(__LINE__, #holds))
#define EXPECT_OK(error) expect_error(__LINE__, error, RABENCH_OK, "")
#define EXPECT_ERROR(error, status, text) expect_error(__LINE__, error, status, text)

static const char *const ALLOCATORS[] = {"lcra", "lcra-classic", "ssa", "linear-scan", "briggs"};

static void
fail(int line, const char *cause)
{
   fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, line, cause);
   exit(1);
}

static void
expect_error(int line, rabench_error *error, rabench_status status, const char *text)
{
   if (rabench_error_status(error) != status || !strstr(rabench_error_message(error), text))
      fail(line, error ? rabench_error_message(error) : "there is no error");
   rabench_error_free(error);
}

static rabench_builder *
start(unsigned registers, bool may_spill)
{
   rabench_tier tier = {.allowed = {{(UINT64_C(1) << registers) - 1}}, .may_spill = may_spill};
   rabench_builder *b = rabench_builder_new(&tier, 1);
   EXPECT(rabench_add_block(b, 0) == 0);
   return b;
}

static uint32_t
define(rabench_builder *b, uint8_t width)
{
   rabench_operand result = {.width = width};
   rabench_add_inst(b, NULL, 0, &result, 1, NULL);
   return result.value;
}

static void
use(rabench_builder *b, uint32_t value)
{
   rabench_add_inst(b, &(rabench_operand){.value = value}, 1, NULL, 0, NULL);
}

static rabench_problem *
finish(rabench_builder *b)
{
   rabench_problem *problem;
   rabench_add_branch(b, NULL, 0, NULL, 0);
   EXPECT_OK(rabench_builder_finish(b, &problem));
   return problem;
}

/* The error of a builder that has been misused. */
static rabench_error *
refusal(rabench_builder *b)
{
   rabench_problem *problem = (rabench_problem *)&problem;
   rabench_add_branch(b, NULL, 0, NULL, 0);
   rabench_error *error = rabench_builder_finish(b, &problem);
   EXPECT(problem == NULL);
   return error;
}

static rabench_allocator *
named(const char *spec)
{
   rabench_allocator *allocator;
   EXPECT_OK(rabench_allocator_new(spec, &allocator));
   return allocator;
}

static const rabench_allocation *
solve(rabench_allocator *allocator, const rabench_problem *problem)
{
   const rabench_allocation *allocation;
   EXPECT_OK(rabench_allocate(allocator, problem, &allocation));
   EXPECT_OK(rabench_check(problem, allocation));
   return allocation;
}

static size_t
count_edits(const rabench_allocation *allocation, rabench_edit_kind kind)
{
   size_t count = 0;
   for (size_t i = 0; i < allocation->edit_count; ++i)
      count += allocation->edits[i].kind == kind;
   return count;
}

/* The loop of docs/contract.md. */
static rabench_problem *
loop(void)
{
   rabench_builder *b = start(4, true);
   uint32_t input = rabench_add_preload(b, 3, 1), constant = rabench_add_constant(b);
   rabench_add_jump(b, 1, &input, 1);

   rabench_add_block(b, 1);
   rabench_component words[] = {{rabench_add_phi(b), 0}, {constant, 0}, {RABENCH_NONE, 0}};
   rabench_operand vector = {.align = 2}, next = {.width = 1, .flags = RABENCH_TIED, .tied = 0};
   vector.value = rabench_add_identity(b, RABENCH_IDENTITY_COLLECT, words, 3);
   EXPECT(rabench_add_inst(b, &vector, 1, &next, 1, &(rabench_registers){{1 << 2}}) == 1);
   rabench_add_branch(b, &(rabench_operand){.value = next.value}, 1, (uint32_t[]){2, 3}, 2);

   rabench_add_block(b, 1);
   rabench_add_jump(b, 1, &next.value, 1);

   rabench_add_block(b, 0);
   rabench_operand output = {.value = next.value, .flags = RABENCH_FIXED, .fixed = 1};
   rabench_add_branch(b, &output, 1, NULL, 0);

   rabench_problem *problem;
   EXPECT_OK(rabench_builder_finish(b, &problem));
   return problem;
}

/* Twelve vectors of three words are live at once, in eight registers. */
static rabench_builder *
crowded(bool may_spill)
{
   rabench_builder *b = start(8, may_spill);
   uint32_t values[12];

   for (size_t i = 0; i < COUNT(values); ++i)
      values[i] = define(b, 3);
   for (size_t i = 0; i < COUNT(values); ++i)
      use(b, values[i]);
   return b;
}

static void
every_allocator_meets_the_constraints(void)
{
   rabench_problem *problem = loop();

   for (size_t i = 0; i < COUNT(ALLOCATORS); ++i) {
      rabench_allocator *allocator = named(ALLOCATORS[i]);
      const rabench_allocation *allocation = solve(allocator, problem);
      const uint8_t *registers = allocation->registers;

      EXPECT(allocation->tier == 0 && allocation->register_count == 4);
      EXPECT(registers[0] % 2 == 0 && registers[1] == registers[0] && registers[3] == 1);
      EXPECT(count_edits(allocation, RABENCH_EDIT_CONSTANT) > 0);
      rabench_allocator_free(allocator);
   }
   rabench_problem_free(problem);
}

static void
a_problem_reads_as_it_was_posed(void)
{
   rabench_problem *problem = loop();

   const rabench_tier *tier = rabench_problem_tier(problem, 0);
   EXPECT(tier->allowed.bits[0] == 0xf && tier->may_spill && tier->threads == 0);

   const rabench_block_info *header = rabench_problem_block(problem, 1);
   EXPECT(header->loop_depth == 1 && header->first_inst == 1 && header->inst_count == 2);
   EXPECT(header->phi_count == 1 && header->phis[0] == 2);
   EXPECT(header->successor_count == 2 && header->successors[1] == 3);
   const rabench_block_info *latch = rabench_problem_block(problem, 2);
   EXPECT(latch->phi_source_count == 1 && latch->phi_sources[0] == 4);

   const rabench_inst_info *inst = rabench_problem_inst(problem, 1);
   EXPECT(inst->source_count == 1 && inst->result_count == 1 && inst->clobbers.bits[0] == 4);
   EXPECT(inst->operands[0].width == 3 && inst->operands[0].align == 2);
   EXPECT(inst->operands[1].flags == RABENCH_TIED);
   inst = rabench_problem_inst(problem, 4);
   EXPECT(inst->first_operand == 3 && inst->operands[0].fixed == 1);

   const rabench_value_info *vector = rabench_problem_value(problem, 3);
   EXPECT(vector->width == 3 && !memcmp(vector->words, (uint32_t[]){2, 1, RABENCH_NONE}, 12));

   const rabench_word_info words[] = {{RABENCH_ORIGIN_PRELOAD, 3}, {RABENCH_ORIGIN_CONSTANT, 1},
                                      {RABENCH_ORIGIN_PHI, 1}, {RABENCH_ORIGIN_RESULT, 1}};
   for (uint32_t i = 0; i < COUNT(words); ++i)
      EXPECT(!memcmp(rabench_problem_word(problem, i), &words[i], sizeof words[i]));

   EXPECT(!rabench_problem_tier(problem, 1) && !rabench_problem_block(problem, 4));
   EXPECT(!rabench_problem_inst(problem, 5) && !rabench_problem_value(problem, RABENCH_NONE));
   EXPECT(!rabench_problem_word(problem, 4) && !rabench_problem_word(NULL, 0));
   rabench_problem_free(problem);
}

static void
the_checker_judges_an_allocation_of_the_callers(void)
{
   rabench_problem *problem = loop();
   rabench_edit edits[] = {
      {.kind = RABENCH_EDIT_SWAP, .before = 0, .from = 3, .to = 0},
      {.kind = RABENCH_EDIT_CONSTANT, .before = 0, .from = 1, .to = 1},
      {.kind = RABENCH_EDIT_MOVE, .before = 4, .from = 0, .to = 1},
   };
   const rabench_allocation right = {0, (uint8_t[]){0, 0, 0, 1}, 4, edits, 3};
   EXPECT_OK(rabench_check(problem, &right));

   rabench_allocation wrong = right;
   wrong.edit_count = 2;
   EXPECT_ERROR(rabench_check(problem, &wrong), RABENCH_WRONG_ALLOCATION, "w3 is not in r1");
   wrong = right, wrong.tier = 1;
   EXPECT_ERROR(rabench_check(problem, &wrong), RABENCH_WRONG_ALLOCATION, "tier");
   wrong = right, wrong.register_count = 3;
   EXPECT_ERROR(rabench_check(problem, &wrong), RABENCH_WRONG_ALLOCATION, "3");
   wrong = right, wrong.edits = NULL;
   EXPECT_ERROR(rabench_check(problem, &wrong), RABENCH_MISUSE, "`edits` is NULL");
   wrong = right, wrong.edit_count = SIZE_MAX;
   EXPECT_ERROR(rabench_check(problem, &wrong), RABENCH_MISUSE, "`edits` cannot have");

   const struct {
      rabench_edit edit;
      const char *cause;
   } bad[] = {
      {{.kind = RABENCH_EDIT_MOVE, .before = 4, .to = 257}, "edit 2: there is no r257"},
      {{.kind = RABENCH_EDIT_MOVE, .before = RABENCH_NONE, .to = 1}, "inst"},
      {{.kind = RABENCH_EDIT_CONSTANT, .before = 4, .from = 0}, "v0 is no constant"},
      {{.kind = RABENCH_EDIT_CONSTANT, .before = 4, .from = 99}, "v99 is no constant"},
      {{.kind = RABENCH_EDIT_RECOMPUTE, .before = 4, .from = 1}, "inst1 is not repeatable"},
      {{.kind = RABENCH_EDIT_RECOMPUTE, .before = 4, .from = 99}, "inst99 is not repeatable"},
      {{.kind = RABENCH_EDIT_SPILL, .before = 4, .count = 257}, "257 words"},
      {{.kind = RABENCH_EDIT_FILL, .before = 4, .from = RABENCH_NONE, .count = 4}, "slot"},
   };
   for (size_t i = 0; i < COUNT(bad); ++i) {
      edits[2] = bad[i].edit;
      EXPECT_ERROR(rabench_check(problem, &right), RABENCH_WRONG_ALLOCATION, bad[i].cause);
   }
   edits[2].kind = 99;
   EXPECT_ERROR(rabench_check(problem, &right), RABENCH_MISUSE, "99 is no kind of edit");
   rabench_problem_free(problem);
}

static void
an_allocator_outlives_a_problem_that_does_not_fit(void)
{
   rabench_problem *tight = finish(crowded(false)), *loose = finish(crowded(true));

   for (size_t i = 0; i < COUNT(ALLOCATORS); ++i) {
      rabench_allocator *allocator = named(ALLOCATORS[i]);
      const rabench_allocation *allocation = solve(allocator, loose);

      EXPECT_ERROR(rabench_allocate(allocator, tight, &allocation), RABENCH_DOES_NOT_FIT,
                   "no register is left");
      EXPECT(allocation == NULL);
      EXPECT(count_edits(solve(allocator, loose), RABENCH_EDIT_FILL) > 0);
      rabench_allocator_free(allocator);
   }
   rabench_problem_free(tight);
   rabench_problem_free(loose);
}

static void
spills_and_fills_keep_to_the_rules(void)
{
   rabench_builder *b = crowded(true);
   rabench_set_spill_rules(b, 2, 4);
   rabench_problem *problem = finish(b);
   size_t wide = 0;

   for (size_t i = 0; i < COUNT(ALLOCATORS); ++i) {
      rabench_allocator *allocator = named(ALLOCATORS[i]);
      const rabench_allocation *allocation = solve(allocator, problem);

      for (size_t n = 0; n < allocation->edit_count; ++n) {
         const rabench_edit *edit = &allocation->edits[n];
         bool is_spill = edit->kind == RABENCH_EDIT_SPILL;
         if ((is_spill || edit->kind == RABENCH_EDIT_FILL) && edit->count > 1) {
            EXPECT((is_spill ? edit->from : edit->to) % 2 == 0);
            EXPECT((is_spill ? edit->to : edit->from) % 4 + edit->count <= 4);
            ++wide;
         }
      }
      rabench_allocator_free(allocator);
   }
   EXPECT(wide > 0);
   rabench_problem_free(problem);
}

/* An input and five results of it are live at once, in four registers and no memory. */
static void
a_repeatable_result_is_recomputed_from_its_sources(void)
{
   rabench_builder *b = start(4, false);
   rabench_operand input = {.value = rabench_add_preload(b, 2, 1)}, results[5] = {{0}};
   rabench_speed speed = {RABENCH_KIND_MEMORY, .rate = 1, .latency = 200};

   rabench_set_core(b, 16, true, &speed, 1);
   for (size_t i = 0; i < COUNT(results); ++i) {
      results[i].width = 1;
      rabench_add_inst(b, &input, 1, &results[i], 1, NULL);
      rabench_describe_inst(b, RABENCH_KIND_ARITHMETIC, true);
   }
   for (size_t i = 0; i < COUNT(results); ++i)
      use(b, results[i].value);
   use(b, input.value);

   rabench_problem *problem = finish(b);
   rabench_allocator *allocator = named("lcra");
   const rabench_allocation *allocation = solve(allocator, problem);
   EXPECT(count_edits(allocation, RABENCH_EDIT_RECOMPUTE) >= COUNT(results) - 3);

   rabench_edit lacking = {.kind = RABENCH_EDIT_RECOMPUTE, .before = 1, .from = 0};
   rabench_allocation wrong = *allocation;
   wrong.edits = &lacking, wrong.edit_count = 1;
   EXPECT_ERROR(rabench_check(problem, &wrong), RABENCH_WRONG_ALLOCATION, "1 sources, not 0");

   rabench_allocator_free(allocator);
   rabench_problem_free(problem);
}

/* Runs `calls` on a builder with an open block and the one-word value 0. */
#define EXPECT_REFUSED(calls, status, text)                                                        \
   do {                                                                                            \
      rabench_builder *b = start(8, true);                                                         \
      rabench_add_constant(b);                                                                     \
      calls;                                                                                       \
      EXPECT_ERROR(refusal(b), status, text);                                                      \
   } while (0)
#define EXPECT_MISUSE(calls, text) EXPECT_REFUSED(calls, RABENCH_MISUSE, text)

static void
a_builder_reports_its_first_misuse(void)
{
   rabench_operand plain = {0}, flagged = {.flags = 0x80}, wide = {.width = 2};
   rabench_component beyond = {0, 1};

   EXPECT_MISUSE((use(b, 7), define(b, 0)), "rabench_add_inst: v7 has not been added");
   EXPECT_MISUSE((use(b, 7), EXPECT(rabench_add_constant(b) == RABENCH_NONE)), "v7");
   EXPECT_MISUSE(use(b, RABENCH_NONE), "RABENCH_NONE");
   EXPECT_MISUSE(define(b, 0), "1 to 16 words, not 0");
   EXPECT_MISUSE(rabench_add_undefined(b, 17), "not 17");
   EXPECT_MISUSE(rabench_add_preload(b, 255, 2), "past the last register");
   EXPECT_MISUSE(rabench_add_block(b, 0), "no jump or branch");
   EXPECT_MISUSE((define(b, 1), rabench_add_phi(b)), "phis come first");
   EXPECT_MISUSE(rabench_add_branch(b, NULL, 0, NULL, 0), "no block is open");
   EXPECT_MISUSE(rabench_add_branch(b, NULL, 0, NULL, 2), "`successors` is NULL");
   EXPECT_MISUSE(rabench_add_jump(b, 1, (uint32_t[]){5}, 1), "v5 has not been added");
   EXPECT_MISUSE(rabench_add_inst(b, NULL, 1, NULL, 0, NULL), "`sources` is NULL");
   EXPECT_MISUSE(rabench_add_inst(b, NULL, 0, NULL, 1, NULL), "`results` is NULL");
   EXPECT_MISUSE(rabench_add_inst(b, &plain, SIZE_MAX, NULL, 0, NULL), "more than 256 sources");
   EXPECT_MISUSE(rabench_add_inst(b, &flagged, 1, NULL, 0, NULL), "unknown flags 0x80");
   EXPECT_MISUSE(rabench_add_inst(b, &wide, 1, NULL, 0, NULL), "v0 has 1 words, not 2");
   EXPECT_MISUSE(rabench_add_identity(b, RABENCH_IDENTITY_SPLIT, &beyond, 1), "v0 has no word 1");
   EXPECT_MISUSE(rabench_add_identity(b, 9, &beyond, 1), "no kind of identity");
   EXPECT_MISUSE(rabench_describe_inst(b, RABENCH_KIND_MEMORY, false), "no instruction yet");
   EXPECT_MISUSE((use(b, 0), rabench_describe_inst(b, 99, false)), "no kind of instruction");
   EXPECT_MISUSE(rabench_set_core(b, 0, false, NULL, 0), "at least one lane");
   EXPECT_ERROR(refusal(rabench_builder_new(NULL, 1)), RABENCH_MISUSE, "`tiers` is NULL");

   rabench_problem *problem;
   EXPECT_ERROR(rabench_builder_finish(start(8, true), &problem), RABENCH_MISUSE, "the last block");
   rabench_builder_free(start(8, true));
}

static void
an_invalid_problem_is_never_handed_out(void)
{
   rabench_operand odd = {.align = 3}, tied = {.width = 1, .flags = RABENCH_TIED, .tied = 4};

   EXPECT_REFUSED(rabench_add_inst(b, &odd, 1, NULL, 0, NULL), RABENCH_INVALID_PROBLEM,
                  "alignment 3");
   EXPECT_REFUSED(rabench_add_inst(b, NULL, 0, &tied, 1, NULL), RABENCH_INVALID_PROBLEM,
                  "tied to source 4");
   EXPECT_REFUSED((rabench_add_jump(b, RABENCH_NONE, NULL, 0), rabench_add_block(b, 0)),
                  RABENCH_INVALID_PROBLEM, "does not exist");
   EXPECT_REFUSED(rabench_add_phi(b), RABENCH_INVALID_PROBLEM, "is no join");
   EXPECT_REFUSED((use(b, 0), rabench_describe_inst(b, RABENCH_KIND_MEMORY, true)),
                  RABENCH_INVALID_PROBLEM, "must compute one result");

   rabench_problem *problem;
   EXPECT_ERROR(rabench_builder_finish(rabench_builder_new(NULL, 0), &problem),
                RABENCH_INVALID_PROBLEM, "there is no tier");
}

static void
null_and_bad_text_are_refused(void)
{
   rabench_problem *problem = loop(), *none;
   rabench_allocator *allocator = named("lcra"), *unmade;
   const rabench_allocation *allocation;

   EXPECT(rabench_add_block(NULL, 0) == RABENCH_NONE);
   EXPECT_ERROR(rabench_builder_finish(NULL, &none), RABENCH_MISUSE, "`builder` is NULL");
   EXPECT_ERROR(rabench_builder_finish(start(1, true), NULL), RABENCH_MISUSE, "`problem` is NULL");
   EXPECT_ERROR(rabench_allocator_new(NULL, &unmade), RABENCH_MISUSE, "`spec` is NULL");
   EXPECT_ERROR(rabench_allocator_new("lcra", NULL), RABENCH_MISUSE, "`allocator` is NULL");
   EXPECT_ERROR(rabench_allocator_new("\xff", &unmade), RABENCH_MISUSE, "not UTF-8");
   EXPECT_ERROR(rabench_allocator_new("lrca", &unmade), RABENCH_INVALID_SPEC, "choose from");
   EXPECT_ERROR(rabench_allocator_new("lcra:x=1", &unmade), RABENCH_INVALID_SPEC, "option `x`");
   EXPECT(unmade == NULL);
   EXPECT_ERROR(rabench_allocate(NULL, problem, &allocation), RABENCH_MISUSE, "`allocator`");
   EXPECT_ERROR(rabench_allocate(allocator, NULL, &allocation), RABENCH_MISUSE, "`problem`");
   EXPECT_ERROR(rabench_allocate(allocator, problem, NULL), RABENCH_MISUSE, "`allocation`");
   EXPECT_ERROR(rabench_check(problem, NULL), RABENCH_MISUSE, "`allocation`");
   EXPECT_ERROR(rabench_check(NULL, solve(allocator, problem)), RABENCH_MISUSE, "`problem`");
   EXPECT_ERROR(rabench_problem_save(problem, NULL), RABENCH_MISUSE, "`path`");
   EXPECT_ERROR(rabench_problem_save(problem, ""), RABENCH_IO, "cannot write");
   EXPECT_ERROR(rabench_error_new(RABENCH_OK, "fine"), RABENCH_MISUSE, "cannot be RABENCH_OK");
   EXPECT_ERROR(rabench_error_new(RABENCH_UNSUPPORTED, "phis"), RABENCH_UNSUPPORTED, "phis");

   rabench_builder_free(NULL);
   rabench_problem_free(NULL);
   rabench_allocator_free(NULL);
   rabench_allocator_free(allocator);
   rabench_problem_free(problem);
}

static void
only_older_additions_are_supported(void)
{
   EXPECT(rabench_supports(RABENCH_VERSION_MAJOR, RABENCH_VERSION_MINOR));
   EXPECT(!rabench_supports(RABENCH_VERSION_MAJOR, RABENCH_VERSION_MINOR + 1));
   EXPECT(!rabench_supports(RABENCH_VERSION_MAJOR + 1, 0));
}

struct job {
   const rabench_problem *shared;
   const rabench_allocation *expected;
};

static void
expect_same(const rabench_allocation *a, const rabench_allocation *b)
{
   EXPECT(a->register_count == b->register_count && a->edit_count == b->edit_count);
   EXPECT(!memcmp(a->registers, b->registers, a->register_count));
   for (size_t i = 0; i < a->edit_count; ++i) {
      const rabench_edit *x = &a->edits[i], *y = &b->edits[i];
      EXPECT(x->kind == y->kind && x->before == y->before && x->from == y->from && x->to == y->to);
   }
}

static void *
work(void *argument)
{
   const struct job *job = argument;
   rabench_allocator *allocator = named("lcra");

   EXPECT(rabench_problem_inst(job->shared, 0)->operands[0].width == 3);
   for (int round = 0; round < 50; ++round) {
      rabench_problem *own = finish(crowded(true));
      expect_same(solve(allocator, own), job->expected);
      expect_same(solve(allocator, job->shared), job->expected);
      rabench_problem_free(own);
   }
   rabench_allocator_free(allocator);
   return NULL;
}

static void
eight_threads_get_the_answer_of_one(void)
{
   rabench_problem *problem = finish(crowded(true));
   rabench_allocator *allocator = named("lcra");
   struct job job = {problem, solve(allocator, problem)};
   pthread_t threads[8];

   for (size_t i = 0; i < COUNT(threads); ++i)
      EXPECT(pthread_create(&threads[i], NULL, work, &job) == 0);
   for (size_t i = 0; i < COUNT(threads); ++i)
      EXPECT(pthread_join(threads[i], NULL) == 0);

   rabench_allocator_free(allocator);
   rabench_problem_free(problem);
}

int
main(int argc, char **argv)
{
   EXPECT(argc == 2);

   every_allocator_meets_the_constraints();
   a_problem_reads_as_it_was_posed();
   the_checker_judges_an_allocation_of_the_callers();
   an_allocator_outlives_a_problem_that_does_not_fit();
   spills_and_fills_keep_to_the_rules();
   a_repeatable_result_is_recomputed_from_its_sources();
   a_builder_reports_its_first_misuse();
   an_invalid_problem_is_never_handed_out();
   null_and_bad_text_are_refused();
   only_older_additions_are_supported();
   eight_threads_get_the_answer_of_one();

   rabench_problem *problem = loop();
   EXPECT_OK(rabench_problem_save(problem, argv[1]));
   rabench_problem_free(problem);
   return 0;
}
