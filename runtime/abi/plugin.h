/* What the drivers tell the pass plugin outside of its command line. */
#ifndef MVX_ABI_PLUGIN_H
#define MVX_ABI_PLUGIN_H

/* Set in the linker's environment to make link-time optimisation generate
 * upward code. lld reads -mllvm before it loads a plugin, so the plugin's own
 * option cannot be used there. Its value names the C library. */
#define MVX_UPWARD_LINK_VARIABLE "MVX_LINK_UPWARD"

/* When the plugin makes several variants of a file, the diagnostics of each but
 * the first go to a file: the name of its output, and then this. */
#define MVX_ERRORS_SUFFIX ".errors"

#endif /* MVX_ABI_PLUGIN_H */
