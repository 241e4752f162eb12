# Writes the files of the chat page into the folder PAGE. ESBUILD and MARKED are the paths of those two.
set(here "${CMAKE_CURRENT_LIST_DIR}")

# The minifier would drop marked's licence, which is an ordinary comment at the head of its file.
file(READ "${MARKED}" head LIMIT 2000)
string(FIND "${head}" "*/" end)
string(SUBSTRING "${head}" 0 ${end} licence)

file(REMOVE_RECURSE "${PAGE}")
set(options --bundle --minify --log-level=warning --target=chrome110,firefox115,safari16)
execute_process(
  COMMAND "${ESBUILD}" src/main.ts ${options} "--alias:marked=${MARKED}" "--banner:js=${licence}*/"
          "--outfile=${PAGE}/app.js"
  WORKING_DIRECTORY "${here}" COMMAND_ERROR_IS_FATAL ANY)
execute_process(
  COMMAND "${ESBUILD}" styles/app.css ${options} "--outfile=${PAGE}/app.css"
  WORKING_DIRECTORY "${here}" COMMAND_ERROR_IS_FATAL ANY)
file(COPY "${here}/index.html" "${here}/icon.svg" DESTINATION "${PAGE}")
