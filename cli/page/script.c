/* The page's one script. It fetches the screen again and swaps it in, so that the scroll position
 * and the keyboard's focus are kept. All else works without it. */
#include "cli/page/visit.h"

/* clang-format off */
static const char *const lines[] = {
    "'use strict';",
    "const part = (id, page = document) => page.getElementById(id);",
    "const isLive = () => part('screen').dataset.refresh === 'yes';",
    "const wanted = () => isLive() && part('live').control.checked && !document.hidden;",

    /* The screen is not swapped while text is selected or a click has begun: either would be
     * lost. */
    "const inUse = () => !getSelection().isCollapsed || part('screen').matches(':active');",
    "const target = control => control.href || control.form?.action;",
    "const controls = to => [...part('screen').querySelectorAll('a, button')]",
    "  .filter(control => target(control) === to);",

    "function swap(page) {",
    "  const focused = document.activeElement, to = target(focused);",
    "  const place = controls(to).indexOf(focused);",
    "  for (const id of ['screen', 'as-of']) part(id).replaceWith(part(id, page));",
    "  document.title = page.title;",
    "  controls(to)[place]?.focus({preventScroll: true});",
    "  part('live').hidden = !isLive();",
    "}",

    "async function refresh() {",
    "  if (!wanted()) return;",
    "  try {",
    "    const answer = await fetch(location.href, {signal: AbortSignal.timeout(60000)});",
    "    const page = new DOMParser().parseFromString(await answer.text(), 'text/html');",
    "    part('lost').hidden = Boolean(part('screen', page));",
    "    if (part('screen', page) && wanted() && !inUse()) swap(page);",
    "  } catch {",
    "    part('lost').hidden = false;",
    "  }",
    "}",

    /* Remove the last change from the address, so that a reload does not announce it again. */
    "const here = new URL(location.href);",
    "for (const name of ['did', 'count']) here.searchParams.delete(name);",
    "history.replaceState(null, '', here);",

    "part('live').hidden = !isLive();",
    "const repeat = () => setTimeout(() => refresh().then(repeat), 5000);",
    "repeat();",
    "document.addEventListener('visibilitychange', refresh);",
};
/* clang-format on */

void write_script(FILE *file)
{
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++)
        (void)fprintf(file, "%s\n", lines[i]);
}
