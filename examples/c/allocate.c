/*
 * Poses a small program, allocates it and prints the answer.
 *
 *     cc examples/c/allocate.c -o allocate $(pkg-config --cflags --libs rabench)
 */

#include <stdio.h>

#include <rabench.h>

/* x arrives in r3. y = f(x). The pair (x, y) must leave in r0 and r1. */
static rabench_error *
pose(rabench_problem **problem)
{
   rabench_tier tier = {.allowed = {{0xf}}};
   rabench_builder *b = rabench_builder_new(&tier, 1);

   rabench_add_block(b, 0);
   rabench_operand x = {.value = rabench_add_preload(b, 3, 1)}, y = {.width = 1};
   rabench_add_inst(b, &x, 1, &y, 1, NULL);

   rabench_component words[] = {{x.value, 0}, {y.value, 0}};
   rabench_operand pair = {.flags = RABENCH_FIXED, .fixed = 0};
   pair.value = rabench_add_identity(b, RABENCH_IDENTITY_COLLECT, words, 2);
   rabench_add_branch(b, &pair, 1, NULL, 0);

   return rabench_builder_finish(b, problem);
}

int
main(int argc, char **argv)
{
   rabench_problem *problem = NULL;
   rabench_allocator *allocator = NULL;
   const rabench_allocation *allocation = NULL;

   rabench_error *error = pose(&problem);
   if (!error)
      error = rabench_allocator_new(argc > 1 ? argv[1] : "lcra", &allocator);
   if (!error)
      error = rabench_allocate(allocator, problem, &allocation);
   if (!error)
      error = rabench_check(problem, allocation);

   if (error)
      fprintf(stderr, "error: %s\n", rabench_error_message(error));
   else
      printf("y is written to r%u; edits: %zu\n", allocation->registers[1], allocation->edit_count);

   int status = error != NULL;
   rabench_error_free(error);
   rabench_allocator_free(allocator);
   rabench_problem_free(problem);
   return status;
}
