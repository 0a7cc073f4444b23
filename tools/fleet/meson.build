faulting_sources += files('duties.c', 'ledger.c', 'link.c', 'marks.c', 'members.c', 'receiver.c',
  'replicator.c', 'roster.c', 'sender.c', 'status.c', 'store.c', 'transfer.c', 'wire.c')
