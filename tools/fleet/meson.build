# The script that Redis runs, as the bytes of a C array.
command_sources += custom_target('exchange-script',
  input: 'exchange.lua',
  output: 'exchange_script.h',
  command: [
    'sh', '-c', 'sed "/^ *--/d" "$1" | od -An -v -tu1 | sed "s/[0-9][0-9]*/&,/g"', 'sh', '@INPUT@',
  ],
  capture: true,
)
command_sources += files(
  'address.c', 'ledger.c', 'link.c', 'locator.c', 'news.c', 'status.c', 'store.c',
  'upgrade.c',
)
faulting_sources += files('duties.c', 'lease.c', 'replicator.c', 'transfer.c')
