/* cli/shell/local_files.h - lets a statement name files of the user's machine. */
#ifndef BROOD_CLI_SHELL_LOCAL_FILES_H
#define BROOD_CLI_SHELL_LOCAL_FILES_H

#include "cli/command.h"
#include "sql/lexer.h"

/* Uploads each file that stands where a table could, and returns the statement as it reads them
 * from the server. The caller frees it. FROM 'a.csv' is read as `brood load` would read it, while
 * read_csv('a.csv') and COPY keep DuckDB's own way and options. */
MUST_USE char *local_files_upload(const struct invocation *call, struct lexer statement,
                                  struct error *err);

#endif
