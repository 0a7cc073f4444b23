demo = executable('shmbloom-demo', 'demo.c', dependencies: [static_shmbloom_dep, tool_support_dep])
