"""git."""

TABLE = r"""
[git, hub] commands abbreviates stop=1
values -C -c --git-dir --work-tree --namespace --config-env --super-prefix --attr-source
+ -C|--work-tree => chdir(-C|--work-tree)
+ => @git.repository
+ -c|--config-env => @git.settings
+ --exec-path=?* => unknown : takes its subcommands from a folder of the caller's choice
# After the subcommand an option counts as a word, and a word that starts with a dash is spelt with `?` for it.
rev-parse ??show-toplevel $ => reads @printers.workspace
ls-files $ => reads @printers.all_files
ls-files ?z $ => reads @printers.all_files
status|blame|annotate|describe|rev-parse|ls-files|ls-tree|cat-file|for-each-ref|show-ref|show-branch|merge-base|
    name-rev|count-objects|check-ignore|check-attr|check-mailmap|check-ref-format|cherry|var|verify-commit|verify-tag|
    verify-pack|show-index|patch-id|get-tar-commit-id|stripspace|column|merge-tree|fast-export|version|help|
    fmt-merge-msg|pack-redundant|last-modified|repo|diff-pairs => reads
refs|commit-graph|multi-pack-index verify|list|exists => reads
mergetool ??tool-help => reads
flow * list => reads
request-pull => queries
annex drop|dropunused|uninit => discards
flow version|config $ => reads
hook list => reads
svn info|log|blame|find-rev|show-ignore => queries
merge-file ?p|??stdout => reads
repack ... ??unpack-unreachable=now|??cruft-expiration=now => discards : deletes unreachable commits
merge-file|update-index|repack|maintenance|mergetool|add|init|replace|filter-branch|mailinfo|mailsplit|unpack-file|
    credential*|rerere|subtree|send-email|fast-import|pack-*|commit-* ?h $ => reads
add|stage|init|commit-tree|write-tree|mktree|mktag|format-patch|interpret-trailers|bugreport|diagnose => adds
rerere status|diff|remaining => reads
merge-file|update-index|repack|pack-refs|pack-objects|index-pack|unpack-objects|commit-graph|multi-pack-index|
    maintenance|mergetool|rerere|mailinfo|mailsplit|fast-import|prune-packed => changes
replace ?l|??list => reads
replace $ => reads
replace|subtree|replay => rewrites
filter-branch|filter-repo => discards : rewrites all of the history
send-email|send-pack|svn|p4|imap-send|daemon|instaweb => pushes
credential|credential-* fill|get => reveals
credential|credential-* => secrets
$ => reads
=> @git.unknown_subcommand
+ add|stage => @git.staged
+ blame|annotate|cat-file => @secrets.named_files
C0 git -C src --no-pager status
C2 git commit -m 'git reset --hard'
C4 git -c alias.tidy='reset --hard' tidy
C4 git -c core.pager='rm -rf ~' log
C2 git frobnicate

[git log, git show, git diff, git whatchanged, git shortlog, git rev-list, git diff-tree, git diff-index, git
    diff-files, git range-diff]
values --output -S -G -n --grep --author --since --until
+ --no-index => read(1..)
+ --ext-diff => builds : runs the diff program that the repository names
=> reads write(--output)
+ => @git.shown_files
C0 git log -p --grep --output
C2 git diff --output=a.patch

[git commit]
values -m --message -F --file -C -c --author --date -t --fixup --squash --trailer
--dry-run => reads
=> changes : records a commit
C2 git commit -am --dry-run

[git mv]
-n|--dry-run => reads
=> @files.move
C2 git mv a.py b.py

[git grep]
values -e -f -A -B -C -m
attached -O
=> reads each-shell(-O|--open-files-in-pager)
+ !-l|-c|-q|--name-only => @git.searched_files
C0 git grep -e -O

[git difftool]
values -x --extcmd -t --tool
--tool-help => reads
=> starts each-shell(-x|--extcmd)
C4 git difftool -x 'rm -rf ~'

[git fsck, git hash-object]
-w|--lost-found => adds
=> reads
C0 git hash-object a.txt

[git archive]
values -o --output --remote --exec --format --prefix
--remote => network each-shell(--exec)
=> reads write(-o|--output)
C2 git archive -o a.zip HEAD

[git bundle]
verify|list-heads => reads
=> adds write(2)
C0 git bundle verify a.bundle

[git reset]
flags --soft --mixed --keep --help
--hard|--merge => discards
... UNKNOWN !--soft => hidden : is given an argument that cannot be known in advance
=> changes
C2 git reset --soft HEAD~1
C3 git reset $FLAGS
C4 git reset --ha

[git clean]
values -e --exclude
-n|--dry-run => reads
=> discards : deletes files that git has no copy of
C0 git clean -fdn
C4 git clean -fd -e -n

[git checkout]
values -b -B --orphan --conflict --pathspec-from-file
-f|--force|--pathspec-from-file => discards
--ours|--theirs|-p|--patch => removes : replaces part of the working tree
=> @git.checkout
+ ... UNKNOWN !-b => hidden : is given an argument that cannot be known in advance
+ -B => rewrites : may move an existing branch
C2 git checkout -b feature origin/main
C2 git checkout release/1.2
C4 git checkout .
C4 git checkout src/app.py
C4 git checkout main -- docs

[git switch]
values -c --create -C --force-create --orphan --conflict
-f|--force|--discard-changes => discards
-C|--force-create => rewrites : may move an existing branch
... UNKNOWN !-c|--create => hidden : is given an argument that cannot be known in advance
=> changes : switches branches
C2 git switch -cfix
C4 git switch -f main

[git restore]
values -s --source --pathspec-from-file --conflict
-S|--staged !-W|--worktree => changes : unstages changes
--ours|--theirs => removes : replaces part of the working tree
=> discards
C2 git restore --staged a.py
C4 git restore -SW a.py

[git checkout-index, git read-tree]
-f|--force => discards
-u --reset => discards
=> changes
C4 git read-tree -u --reset HEAD

[git rm]
-n|--dry-run => reads
--cached => changes
-f|--force => discards : deletes files even if they have uncommitted changes
-r => removes
=> delete(1..)
C2 git rm --cached .env
C3 git rm -r old
C4 git rm -f a.py

[git branch]
values --contains --no-contains --merged --no-merged --points-at --sort --format -u --set-upstream-to
-D => discards : deletes a branch even if it is not merged
-d|--delete -f|--force => discards : deletes a branch even if it is not merged
-f|--force|-M|-C => rewrites : may replace an existing branch
... UNKNOWN !-l|--list => hidden : is given an argument that cannot be known in advance
-d|--delete|-m|--move|-c|--copy|-u|--set-upstream-to|--unset-upstream|--edit-description => changes
-l|--list|-a|--all|-r|--remotes|--contains|--no-contains|--merged|--no-merged|--points-at|--show-current => reads
$ => reads
=> adds
C0 git branch -avv
C1 git branch feature
C2 git branch -d merged
C4 git branch -fd feature

[git tag]
values -m --message -F --file -u --sort --format --contains --no-contains --points-at --merged --no-merged
attached -n
-d|--delete => removes : deletes a tag
-f|--force => rewrites : may replace an existing tag
-l|--list|-n|-v|--verify|--contains|--no-contains|--points-at|--merged|--no-merged => reads
$ => reads
=> adds
C0 git tag -l 'v1*'
C1 git tag -a v1 -m -d

[git stash]
values -m --message --output
list|show => reads write(--output)
drop|clear => discards : deletes stashed work
UNKNOWN => hidden : is given an argument that cannot be known in advance
=> changes
C0 git stash show -p
C2 git stash push -m drop
C4 git stash clear

[git push]
values -o --push-option --repo --receive-pack --exec
flags --force-with-lease --force-if-includes --follow-tags
-n|--dry-run => queries
-f|--force|--mirror => demolishes : overwrites the remote's history
-d|--delete|--prune => demolishes : deletes branches or tags of the remote, which may hold commits that were never
    fetched
... +?*|:?*|*:+* => demolishes : overwrites or deletes branches of the remote
=> pushes
+ !-n|--dry-run => @git.pushed
+ => each-shell(--receive-pack|--exec)
C3 git push -u origin HEAD
C3 git push --force-with-lease
C4 git push origin +main
C4 git push origin :old

[git fetch, git pull]
values --upload-pack --depth -j -s -X
... ext::* => hidden network
... +*:* -u|--update-head-ok => discards network : may overwrite the current branch
--dry-run => queries each-shell(--upload-pack)
=> network each-shell(--upload-pack)
C3 git pull --rebase

[git clone]
values -b --branch --depth -o --origin -c --config -u --upload-pack --reference --template --filter -j
... ext::* => hidden network
=> network create(2) each-shell(-u|--upload-pack)
C3 git clone https://example.com/a.git

[git ls-remote]
values --upload-pack -u
... ext::* => hidden network
=> queries each-shell(-u|--upload-pack)
C1 git ls-remote origin

[git remote]
$ => reads
get-url => reads
show $ => reads
show => queries
prune -n|--dry-run => queries
update|prune => network
=> changes
C0 git remote -v
C2 git remote add fork https://example.com/a.git

[git merge, git cherry-pick, git revert, git am]
values -m -s -X -F
--abort|--skip => removes : throws away the conflicts resolved so far
--show-current-patch => reads
=> changes
C2 git merge --no-ff feature
C3 git merge --abort

[git rebase]
values -x --exec --onto -s -X
--abort|--skip => removes : throws away the conflicts resolved so far
--show-current-patch => reads
=> changes each-shell(-x|--exec)
C2 git rebase main
C4 git rebase -x 'git clean -fd' main

[git apply]
--check|--stat|--numstat|--summary !--apply => reads
-R|--reverse !--cached => removes @files.patched : takes changes out of the working tree
=> changes @files.patched
C0 git apply --check fix.diff

[git bisect] stop=1
run => changes run(2..)
log|view|visualize|terms => reads
=> changes
C4 git bisect run rm -rf ~

[git submodule] commands stop=1
status|summary => reads
$ => reads
=> changes
C0 git submodule status

[git submodule foreach] stop=1
=> shell(1..)
C4 git submodule foreach --recursive git clean -fdx

[git submodule update, git submodule add]
-f|--force => network discards
=> network
C3 git submodule update --init

[git submodule deinit]
-f|--force => discards
=> removes
C4 git submodule deinit -f lib

[git worktree]
values -b -B --reason
list => reads
prune -n|--dry-run => reads
remove -f|--force => discards : deletes a worktree with its uncommitted changes
add => changes create(2)
... UNKNOWN => hidden : is given an argument that cannot be known in advance
=> changes
C0 git worktree list
C4 git worktree remove -f ../old

[git config]
values -f --file --type --default --blob
--get|--get-all|--get-regexp|--get-urlmatch|--get-color|--get-colorbool|-l|--list => reads
get|list => reads
*.* $ !--unset|--unset-all|--remove-section|-e|--edit => reads
--global|--system => configures @git.config
=> changes write(-f|--file) @git.config
+ *token*|*password*|*secret*|*extraheader* $ => exposes
+ --get-regexp *http*|*credential* => exposes
C0 git config --global user.name
C2 git config user.name Ada
C3 git config core.hooksPath /tmp/hooks
C4 git config alias.tidy '!rm -rf ~'

[git reflog]
expire|delete|drop !-n|--dry-run => discards : deletes the record by which lost commits are found
UNKNOWN => hidden : is given an argument that cannot be known in advance
=> reads
C0 git reflog -10
C4 git reflog expire --expire=now --all

[git gc]
--prune=now|all => discards : deletes unreachable commits
=> changes
C4 git gc --prune=now

[git prune]
-n|--dry-run => reads
=> discards : deletes unreachable commits
C0 git prune -n

[git update-ref]
-d|--stdin => discards : deletes a branch or tag
=> rewrites
C4 git update-ref -d refs/heads/main

[git symbolic-ref]
* $ !-d|--delete => reads
=> changes
C0 git symbolic-ref --short HEAD

[git notes, git sparse-checkout]
values --ref -m
list|show|get-ref|check-rules => reads
clean !-n|--dry-run => discards
$ => reads
=> changes
C0 git notes show

[git lfs]
ls-files|status|env|version|logs|pointer|ext => reads
fsck|prune|push|fetch -d|--dry-run => queries
track $ => reads
push|lock|unlock => pushes
pull|fetch|clone|locks => network
migrate info => reads
prune -f|--force => discards
migrate|prune => rewrites
=> changes
C0 git lfs ls-files
"""
