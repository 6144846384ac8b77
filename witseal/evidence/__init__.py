"""Formats and their verification. Nothing here imports a writer; docs/format.md is the specification.

A check that passes adds to a `Verdict` what it did and did not prove. One that fails raises EvidenceError, and
InputError means that there is no verdict. Any other exception is a bug of ours, and is never caught here.

Read in this order. The numbers are the steps of the specification.

First `verify`, which tells the kinds of file apart, and `verdict`, which is what they end in.

The events, which chain.ChainCheck takes one by one:

     1  Each event matches its hash, and has the shape of its kind.       canonical, parsing, typed.parsing
     2  Events are numbered and linked in order, and no id is repeated.   chain
     3  An outcome follows from its mode, decision, approval and result.  action_rules, grant_rules
     4  An outcome closes one open intent, and repeats it.                outcomes
     5  There is no gap, and both keys signed each key rotation.          outcomes, keys
     6  The chain reaches each head that was recorded for it.             chain
     7  The packs are the ones that the events name and cite.             packs

An export around them:

     8  A package's header describes its events.                          package
     9  Each event has its receipt.                                       contents, receipts
    10  The blobs are the ones that the events name.                      contents, blobs
    11  The signer's last key signed all of the package.                  contents, keys
    12  Its checkpoints are linked to its events.                         package, merkle, leaves

Who vouches for them:

    13  Each checkpoint is of this chain, and has its root.               checkpoint, history
    14  A trusted key signed one.                                         trust, history
    15  Enough trusted notaries cosigned one.                             outside
    16  No notary has seen more.                                          history

A part, which leaves events out, and time stamps:

    17  The events of a part may skip, and link where they do not.        part
    18  The signature covers the hashes of what a part leaves out.        part
    19  Its events and those hashes make one tree.                        part, merkle
    20  A trusted key signed a checkpoint of that tree.                   part
    21  A trusted authority time-stamped one.                             outside

The rest is for looking things up. `typed` and `events` declare the fields and words of the specification.
`dsse` and `proof` take other wrappings through the same steps, `trust_file` reads what the verifier trusts, and `v01`
has the looser rules of the TypeScript WitSeal. `runs` and `earlier_chains` only word limits of a verdict.

A verdict also rests on witseal.streaming, which reads the JSON and finds a repeated id. On a long file,
witseal.sealing.blocks runs these same checks on two cores.
"""
